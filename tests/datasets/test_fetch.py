import hashlib
import io
import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from pdfast.datasets import TableError, fetch, fetch_istanbul, fetch_oxford


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.files[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path, data_folder):
    """Point both fetchers at a server on loopback, and at an empty cache."""
    with HTTPServer(("127.0.0.1", 0), Files) as http:
        http.files, http.requests = {}, []
        http.url = f"http://127.0.0.1:{http.server_port}"
        monkeypatch.setattr(fetch, "OXFORD_URL", http.url + "/oxford.zip")
        monkeypatch.setattr(fetch, "ISTANBUL_URL", http.url + "/istanbul.json")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.delenv("PDFAST_DATA")
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield http
        http.shutdown()


@pytest.fixture
def original(data_folder):
    return (data_folder / "parkinsons.data").read_bytes()


def zipped(content, name="parkinsons.data"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def serve_arff(server, arff, checksum=None):
    checksum = checksum or hashlib.md5(arff).hexdigest()
    description = {"url": server.url + "/istanbul.arff", "md5_checksum": checksum}
    server.files["/istanbul.json"] = json.dumps({"data_set_description": description}).encode()
    server.files["/istanbul.arff"] = arff


def test_pdfast_data_comes_first(server, monkeypatch, data_folder):
    monkeypatch.setenv("PDFAST_DATA", str(data_folder))
    assert (fetch_oxford().X.shape, fetch_istanbul().X.shape) == ((195, 22), (756, 753))
    assert server.requests == []


def test_oxford_is_downloaded_once(server, original, tmp_path):
    server.files["/oxford.zip"] = zipped(original)
    assert fetch_oxford().groups.nunique() == fetch_oxford().groups.nunique() == 32
    assert (tmp_path / "pdfast" / "parkinsons.data").read_bytes() == original
    assert server.requests == ["/oxford.zip"]


def test_istanbul_is_downloaded_as_arff_and_kept_as_csv(server, data_folder, istanbul, tmp_path):
    _, header, rows = (data_folder / "pd_speech_features.csv").read_text().split("\n", 2)
    attributes = "".join(f"@ATTRIBUTE {name} REAL\n" for name in header.split(","))
    serve_arff(server, f"@RELATION speech\n{attributes}@DATA\n{rows}".encode())
    table = fetch_istanbul(data_home=tmp_path / "new" / "folder")
    assert table.groups.tolist() == istanbul.groups.tolist()
    kept = pd.read_csv(tmp_path / "new" / "folder" / "pd_speech_features.csv")
    pd.testing.assert_frame_equal(kept[table.X.columns], istanbul.X)


@pytest.mark.parametrize(
    "answer",
    [
        lambda original: zipped(original.replace(b"119.992", b"119.993")),
        lambda original: zipped(original)[:4000],
        lambda original: zipped(original, "other.data"),
        lambda original: b"<html>Sign in</html>",
    ],
    ids=["one digit changed", "cut off", "another file", "a web page"],
)
def test_a_wrong_download_is_not_kept(server, original, tmp_path, answer):
    server.files["/oxford.zip"] = answer(original)
    with pytest.raises(OSError, match="download failed"):
        fetch_oxford()
    assert list(tmp_path.iterdir()) == []


def test_openml_checksum_is_checked(server):
    serve_arff(server, b"@relation cut", checksum="0" * 32)
    with pytest.raises(OSError, match="checksum"):
        fetch_istanbul()


def test_offline_says_which_file_to_put_where(monkeypatch, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setattr(
            fetch, "ISTANBUL_URL", f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        )
        with pytest.raises(OSError, match=r"Get pd_speech_features\.csv from .*/470") as caught:
            fetch_istanbul()
    assert str(tmp_path / "pdfast" / "pd_speech_features.csv") in str(caught.value)


def test_download_can_be_forbidden(server):
    with pytest.raises(FileNotFoundError, match=r"Get parkinsons\.data"):
        fetch_oxford(download=False)
    assert server.requests == []


def test_an_edited_copy_is_refused_and_left_alone(original, tmp_path):
    edited = original.replace(b"119.992", b"0")
    (tmp_path / "parkinsons.data").write_bytes(edited)
    with pytest.raises(TableError, match="differs from the public table"):
        fetch_oxford(data_home=tmp_path)
    assert (tmp_path / "parkinsons.data").read_bytes() == edited
