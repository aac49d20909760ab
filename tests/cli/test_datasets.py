import hashlib
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from edgefault.data import find_recordings, read, read_labelled
from edgefault.data.catalogue import catalogue

RECORD = b"1.5\t2.5\n-1.5\t0.5\n0.25\t2.0\n"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@contextmanager
def serving(folder):
    """The address of a loopback server, and the paths that it is asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """A catalogue of one set, `tiny`, served from tmp_path."""
    for name in ("1.txt", "2.txt"):
        (tmp_path / name).write_bytes(RECORD)
    checksum = hashlib.sha256(RECORD).hexdigest()
    (tmp_path / "tiny.sha256").write_text(f"{checksum}  1.txt\n{checksum}  2.txt\n")
    monkeypatch.setattr("edgefault.data.catalogue.DATASETS", tmp_path)
    with serving(tmp_path) as (url, paths):
        (tmp_path / "catalogue.toml").write_text(
            f'[tiny]\nabout = "Two records."\ntask = "cause"\nlicence = "MIT"\ncredit = "Its makers"\n'
            f'address = "{url}"\ndownload = "{url}"\ncolumns.label = "tree"\n'
            f'columns.rate_hz = 4096\ncolumns.channels = "ia,va"\n'
        )
        yield paths


def test_every_set_has_its_licence_credit_and_address(cli):
    entries = cli("datasets", "list", "--json").json
    assert all(entry["licence"] and entry["credit"] and entry["address"] for entry in entries)
    fetchable = [catalogue()[entry["name"]] for entry in entries if entry["fetch"]]
    assert [len(dataset.rows()) for dataset in fetchable] == [143, 17]
    assert "Licence: MIT" in cli("datasets", "list").out


def test_sets_that_cannot_be_fetched(cli, tmp_path):
    assert "The catalogue has incipient_cn" in cli("datasets", "fetch", "nothing", "-o", tmp_path).err
    assert "Download it from" in cli("datasets", "fetch", "doe_epri", "-o", tmp_path).err


def test_a_fetched_set_is_a_labelled_folder_with_its_credit(cli, tmp_path, asked):
    assert len(cli("datasets", "fetch", "tiny", "-o", tmp_path / "out", "--json").json["files"]) == 2
    items = read_labelled(tmp_path / "out")
    assert [item.label for item in items] == ["tree", "tree"]
    assert items[0].recording.signal("va", need_scale=False).tolist() == [2.5, 0.5, 2]
    assert "Its makers" in (tmp_path / "out/SOURCE.md").read_text()


@pytest.mark.parametrize(("content", "cause"), [(b"altered", "checksum is wrong"), (None, "404")])
def test_a_failed_download_keeps_nothing_bad_and_resumes(cli, tmp_path, asked, content, cause):
    (tmp_path / "2.txt").write_bytes(content) if content else (tmp_path / "2.txt").unlink()
    finished = cli("datasets", "fetch", "tiny", "-o", tmp_path / "out")
    assert finished.code == 2 and cause in finished.err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["1.txt"]
    (tmp_path / "2.txt").write_bytes(RECORD)
    assert cli("datasets", "fetch", "tiny", "-o", tmp_path / "out").code == 0
    assert asked == ["/1.txt", "/2.txt", "/2.txt"]


def test_a_users_files_are_never_replaced(cli, tmp_path, asked):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/labels.csv").write_text("mine")
    assert cli("datasets", "fetch", "tiny", "-o", tmp_path / "out").code == 0
    (tmp_path / "out/1.txt").write_text("mine")
    assert cli("datasets", "fetch", "tiny", "-o", tmp_path / "out").code == 2
    assert (tmp_path / "out/1.txt").read_text() == (tmp_path / "out/labels.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["incipient_cn", "tree_contact_cn"])
def test_the_catalogue_matches_the_real_files(cli, shared, tmp_path, name):
    with serving(shared / "data" / name) as (url, _):
        finished = cli("datasets", "fetch", name, "-o", tmp_path, "--mirror", url)
    assert finished.code == 0
    assert ("Fill in the label column" in finished.err) == (name == "incipient_cn")
    fetched, known = (find_recordings(folder) for folder in (tmp_path, shared / "data" / name))
    assert sorted(path.name for path in fetched) == sorted(path.name for path in known)
    assert read(fetched[0]).has("vc")
