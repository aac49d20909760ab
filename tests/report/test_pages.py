"""Each kind of report, opened in Chromium with no network."""

import csv
import random
import subprocess
import sys
from dataclasses import replace

import pytest

import edgefault
from edgefault.report import figures
from edgefault.report.page import Figure, Page, Section, Table, percent, write_page
from tests.report.browser import Browser
from tests.report.markup import ESCAPE, LINK, TAG, marked_models

EFFORT = 0.01
ALWAYS = {"Data", "Scores", "Noise", "Float against int8", "t-SNE", "Worst mistakes", "Cost on the chip"}
# For each plot: how many of its marks are on the page or, for WebGL, how many of its pixels are coloured.
COUNT_MARKS = """[...document.querySelectorAll(".plotly-graph-div")].map(plot => {
    const scene = plot._fullLayout.scene?._scene.glplot;
    if (!scene) return plot.querySelectorAll(".js-line, .point, .hm image").length;
    scene.redraw();
    const gl = scene.gl, pixels = new Uint8Array(4 * gl.drawingBufferWidth * gl.drawingBufferHeight);
    gl.readPixels(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    return pixels.filter((red, at) => at % 4 == 0 && Math.abs(red - pixels[at + 2]) > 12).length;
})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def models():
    return marked_models()


def labelled(task, folder, count, change):
    """Simulated files under a name with markup, with `change` made to each row of their labels."""
    folder = folder / TAG
    files = edgefault.write_simulated(task, folder, count=count, seed=3)
    with (folder / "labels.csv").open(newline="") as sheet:
        rows = [row | change(row) for row in csv.DictReader(sheet)]
    with (folder / "labels.csv").open("w", newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder, files


def looked_at(browser, page, least_plots):
    """The page's text, and that in its plots, once it is known to be sound."""
    browser.open(page)
    marks = browser.run(COUNT_MARKS)
    assert len(marks) >= least_plots and all(marks), marks
    assert browser.errors == [] and browser.requests == [page.as_uri()]
    assert browser.run("[window.ran, document.querySelector('img, main a, p b')]") == [None, None]
    return browser.run("document.body.innerText"), texts(browser, "svg text")


def texts(browser, selector):
    return browser.run(f"[...document.querySelectorAll('{selector}')].map(each => each.textContent)")


def test_an_arc_evaluation_of_recorded_and_simulated_windows(browser, models, tmp_path):
    folder, files = labelled("arc", tmp_path, 2, lambda row: {"load": LINK})
    (folder / "intervals.csv").unlink()
    sheet = folder / "labels.csv"
    sheet.write_text(sheet.read_text().replace(",arc,", ",normal,"))
    page = tmp_path / "arc.html"
    scores = models["arc"].evaluate([folder, "simulated"], effort=EFFORT, report=page)
    text, drawn = looked_at(browser, page, 10)
    assert set(texts(browser, "h2")) == ALWAYS | {"Trip times", "Hulls and prototypes"}
    assert "Tested on simulated and recorded data" in text and percent(scores["hard_accuracy"]) in text
    assert {"IEC 62606 limit", "arc hull", "impulse", LINK} <= set(drawn)
    assert f"{files[1]}\tnormal\t" in text and f"Normal, but flagged: {LINK}" in text
    assert "False trips in 2 normal recordings" in text and "Missed trips" not in text

    hulls = 'document.querySelector(".gl-container canvas").closest(".plotly-graph-div")'
    eye = f"{hulls}._fullLayout.scene._scene.getCamera().eye"
    before = browser.run(eye)
    browser.drag(f"{hulls}.querySelector('canvas')")
    assert browser.run(eye) != before
    browser.click(f"{hulls}.querySelector('.updatemenu-header')")
    browser.click(f"{hulls}.querySelectorAll('.updatemenu-dropdown-button')[1]")
    assert browser.run(f"{hulls}.data.slice(-2).map(each => each.x.length)") == [32, 0]
    assert texts(browser, ".updatemenu-header text")[0] == f"{ESCAPE} (adapted, 1)" and not browser.errors


def test_a_cause_evaluation_of_records(browser, models, tmp_path, cli):
    names = {"equipment": LINK, "foreign_object": TAG, "lightning": ESCAPE}  # the first two are swapped
    folder, _ = labelled("cause", tmp_path, 6, lambda row: {"label": names[row["label"]]})
    fitted = {"sources": [TAG], "scores": {"accuracy": 0.25, "folds": 5}}
    replace(models["cause"], training=models["cause"].training | fitted).save(tmp_path / "cause.efm")
    page = tmp_path / "cause.html"
    done = cli("evaluate", tmp_path / "cause.efm", folder, "--effort", EFFORT, "--report", page, "--json")
    assert done.json == models["cause"].evaluate(folder)
    text, drawn = looked_at(browser, page, 8)
    assert set(texts(browser, "h2")) == ALWAYS
    assert "Tested on recorded data" in text and "Every score here is from a simulator" not in text
    assert f"{TAG}, answered {LINK}" in text and f"{folder}" in text
    assert "the scores flatter. On data that it had not seen, its accuracy was 25.00%, in 5 folds" in text
    assert {TAG, LINK, ESCAPE} <= set(drawn)


def test_a_locate_evaluation_of_simulated_events(browser, models, tmp_path):
    page = tmp_path / "locate.html"
    scores = models["locate"].evaluate(effort=EFFORT, report=page)
    assert scores == models["locate"].evaluate(effort=EFFORT)
    text, drawn = looked_at(browser, page, 10)
    assert set(texts(browser, "h2")) == ALWAYS | {"The feeder"}
    assert "Every score here is from a simulator" in text and percent(scores["section_accuracy"]) in text
    assert f"Section accuracy on {ESCAPE}" in text and TAG in text
    assert {"<b>x</b>", "meter", "dropout"} <= set(drawn)


@pytest.mark.parametrize(
    ("task", "plots", "wanted"),
    [("arc", 4, "Progress to a trip"), ("cause", 3, "Attention: darker is more"), ("locate", 2, "likeliest")],
)
def test_a_prediction_is_explained(browser, models, tmp_path, task, plots, wanted):
    _, files = labelled(task, tmp_path, 2, lambda row: {})
    sheet = files[1].with_name("labels.csv")
    sheet.write_text(sheet.read_text().replace(files[1].stem, TAG))
    for part in files[1].parent.glob(f"{files[1].stem}.*"):
        part.rename(part.with_stem(TAG))
    file, page = files[1].with_stem(TAG), tmp_path / "event.html"
    answer = models[task].predict(file, report=page)
    assert answer == models[task].predict(file)
    text, drawn = looked_at(browser, page, plots)
    assert texts(browser, "h1") == [file.name] == [browser.run("document.title")] and str(file) in text
    assert texts(browser, ".tile b")[0] == answer["label"].replace("_", " ")
    assert wanted in drawn


def test_any_name_stays_text(browser, tmp_path):
    pieces = [
        *"<>&'\"`\\/;#é电",
        "<br>",
        "<b>",
        "</script>",
        "<!--",
        "&amp;",
        "&#60;",
        "{{ 1 }}",
        "%{x}",
        TAG,
    ]
    generator = random.Random(0)
    names = ["".join(generator.choices(pieces, k=5)) for _ in range(30)]
    bars = figures.bars(names, [1] * len(names), [""] * len(names), [figures.BLUE] * len(names), "")
    blocks = [Figure(names[1], bars, names[2], wide=True), Table("", [], [[name] for name in names])]
    write_page(tmp_path / "names.html", Page(names[0], [], [Section("", blocks)]))
    looked_at(browser, tmp_path / "names.html", 1)
    assert texts(browser, ".ytick text") == texts(browser, "td") == names
    assert texts(browser, "h1, h3, .card p") == names[:3]


def test_the_browser_notices_an_error_and_a_request(browser, tmp_path):
    page = tmp_path / "broken.html"
    page.write_text("<img src=missing.png><script>console.error('one'); two()</script>")
    browser.open(page)
    assert len(browser.errors) == 3 and browser.requests[1:] == [(tmp_path / "missing.png").as_uri()]


def test_explaining_never_imports_tensorflow(tmp_path):
    files = {task: edgefault.write_simulated(task, tmp_path / task, count=1)[0] for task in marked_models()}
    calls = [
        f"edgefault.load({task!r}).predict({str(file)!r}, report='{task}.html')"
        for task, file in files.items()
    ]
    script = "; ".join(["import sys, edgefault", *calls, "assert 'tensorflow' not in sys.modules"])
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("*.html"))) == 3
