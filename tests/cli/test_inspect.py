import base64
import json
import re
from datetime import datetime

import numpy as np
import pytest
import soundfile

from edgefault.data import Recording, write_comtrade


def figure_of(page):
    text = page.read_text(encoding="utf-8")
    traces, _ = json.JSONDecoder().raw_decode(text, text.index("[", text.rindex("Plotly.newPlot(")))
    return text, traces


def array_of(value):
    if isinstance(value, list):
        return np.array(value)
    shape = [int(n) for n in value.get("shape", "-1").split(",")]
    return np.frombuffer(base64.b64decode(value["bdata"]), value["dtype"]).reshape(shape)


def test_json_gives_values_as_the_file_scales_them(cli, tmp_path):
    arrays = {"Ua": [np.nan, 2, 3], "Ia": [4, 5, 6]}
    recording = Recording.from_arrays(arrays, 1000, units={"Ua": "kV"}, start_time=datetime(2024, 3, 4))
    path = write_comtrade(recording, tmp_path / "r.cfg")
    result = cli("inspect", path, "--json").json
    assert (result["samples"], result["rate_hz"], result["duration_s"]) == (3, 1000, 0.002)
    assert result["start_time"] == "2024-03-04T00:00:00.000000"
    assert result["channels"][0] == {
        "name": "Ua",
        "unit": "kV",
        "first": None,
        "last": 3,
        "role": "va",
        "scale": 1000,
    }
    assert re.search(r"Ua +kV +va +missing +3", cli("inspect", path).out)


def test_bad_input_exits_2_with_the_remedy(cli, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("1.5\n-2.5\n0.5\n")
    finished = cli("inspect", path)
    assert finished.code == 2 and "--rate" in finished.err
    assert cli("inspect", path, "--rate", 5000, "-o", path).code == 2
    assert path.read_text() == "1.5\n-2.5\n0.5\n"


def test_the_plot_of_a_long_capture_keeps_a_spike_and_finds_a_tone(cli, tmp_path, monkeypatch):
    values = 0.1 * np.sin(2 * np.pi * 2000 * np.arange(1_500_000) / 100_000)
    values[1_234_567] = 0.9
    soundfile.write(tmp_path / "a.wav", values, 100_000)
    monkeypatch.chdir(tmp_path)
    assert cli("inspect", "a.wav", "--plot", "--scale", 10, "--json").json["plot"] == "a.wav.plot.html"
    text, (waveform, spectrogram) = figure_of(tmp_path / "a.wav.plot.html")
    assert not re.search(r"<(script|link)[^>]*(src|href)=\"http", text)
    amps, level_db = array_of(waveform["y"]), array_of(spectrogram["z"])
    assert amps.max() == pytest.approx(9, abs=0.01)
    assert array_of(waveform["x"])[amps.argmax()] == pytest.approx(12.34567, abs=0.002)
    assert array_of(spectrogram["y"])[level_db[:, 0].argmax()] == pytest.approx(2000, abs=200)
    assert array_of(spectrogram["x"])[level_db[-1].argmax()] == pytest.approx(12.34567, abs=0.03)


def test_names_stay_text_in_the_page(cli, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    path = write_comtrade(
        Recording.from_arrays({name: np.arange(40.0)}, 1000, station=name), tmp_path / "r.cfg"
    )
    assert cli("inspect", path, "-o", tmp_path / "p.html").code == 0
    text, _ = figure_of(tmp_path / "p.html")
    assert name not in text and "u003cimg src=x" not in text
    assert "&lt;img src=x" in text
