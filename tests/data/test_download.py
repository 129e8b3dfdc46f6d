"""Downloads, from a server on loopback that has a bad day."""

import hashlib
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cbtlib.data import DataUnavailable, download, retrying

BODY = b"subject\tthickness\n" * 500


class Handler(BaseHTTPRequestHandler):
    """Gives the answers in the server's script for a path, and then the file."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.connections.add(self.client_address)
        script = self.server.scripts.get(self.path)
        answer, *wait = script.pop(0) if script else ["whole"]
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Length", str(len(BODY)))
        if wait:
            self.send_header("Retry-After", wait[0])
        self.end_headers()
        part = BODY[:99]
        self.wfile.write({"wrong": BODY.upper(), "cut": part, "stall": part}.get(answer, BODY))
        if answer == "stall":
            self.rfile.read(1)  # until the client hangs up
        self.close_connection = answer in ("cut", "stall")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """An empty cache, and the only place to download from. Pauses are noted and not taken."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.connections, httpd.scripts, httpd.pauses = [], set(), {}, []
        digest, root = hashlib.sha256(BODY).hexdigest(), f"http://127.0.0.1:{httpd.server_port}"
        httpd.table = {name: (digest, [f"{root}/{name}"]) for name in ("a/1", "a/2", "b/1", "b/2")}
        monkeypatch.setattr(download, "sources", lambda: httpd.table)
        monkeypatch.setattr(download, "_failed", set())
        monkeypatch.setattr(retrying, "sleep", httpd.pauses.append)
        monkeypatch.setenv("CBTLIB_DATA", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("CBTLIB_OFFLINE", raising=False)
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        retrying._session().close()
        httpd.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(server):
    path = download.fetch("a/1")
    assert download.fetch("a/1").read_bytes() == BODY
    assert len(server.requests) == 1
    path.write_bytes(b"damaged")
    assert download.fetch("a/1").read_bytes() == BODY


def test_all_files_share_one_connection(server):
    assert len(download.fetch_all()) == 4
    assert len(server.connections) == 1


def test_passing_failures_are_waited_out(server, monkeypatch):
    monkeypatch.setattr(retrying, "TIMEOUT", (5, 0.5))
    server.scripts["/a/1"] = [[503], [429, "30"], ["stall"], ["cut"], [503, "soon"]]
    assert download.fetch("a/1").read_bytes() == BODY
    assert server.pauses == [1, 30, 4, 8, 16]


def test_retry_after_may_be_a_date(server):
    server.scripts["/a/1"] = [[429, formatdate(time.time() + 100, usegmt=True)]]
    download.fetch("a/1")
    assert 50 < server.pauses[0] <= 100


@pytest.mark.parametrize(
    ("answer", "message", "n_requests"),
    [
        (["wrong"], "pinned hash", 1),
        ([404], "status 404 Not Found", 1),
        ([429, "3600"], "status 429 Too Many Requests, and a wait of 3600 s", 1),
        ([503], "status 503 Service Unavailable", 6),
        (["cut"], "broke off", 6),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(server, tmp_path, answer, message, n_requests):
    server.scripts["/a/1"] = [answer] * 9
    with pytest.raises(DataUnavailable, match=message):
        download.fetch("a/1")
    assert len(server.requests) == n_requests
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_one_missing_cohort_does_not_stop_the_others(server):
    server.scripts["/a/1"] = [[404]]
    with pytest.raises(DataUnavailable, match="a/1"):
        download.fetch_all()
    assert server.requests == ["/a/1", "/b/1", "/b/2"]


def test_a_second_source_stands_in_and_is_then_asked_first(server, monkeypatch):
    asked, get = [], retrying.get
    monkeypatch.setattr(retrying, "get", lambda address: (asked.append(address), get(address))[1])
    with socket.socket() as deaf:  # bound but not listening, so it refuses every connection
        deaf.bind(("127.0.0.1", 0))
        for name, (_, addresses) in server.table.items():
            addresses.insert(0, f"http://127.0.0.1:{deaf.getsockname()[1]}/{name}")
        assert [path.read_bytes() for path in download.fetch_all()] == [BODY] * 4
    assert len(asked) == 5 and not server.pauses


def test_offline_never_asks(server, monkeypatch):
    download.fetch("a/1")
    monkeypatch.setenv("CBTLIB_OFFLINE", "1")
    assert download.fetch("a/1").read_bytes() == BODY
    with pytest.raises(DataUnavailable, match="CBTLIB_OFFLINE"):
        download.fetch("a/2")
    assert server.requests == ["/a/1"]


def test_each_time_series_is_also_at_the_projects_own_address():
    series = {n: urls for n, (_, urls) in download.sources().items() if "fmri" in n}
    assert len(series) == 172
    for name, (_, second) in series.items():
        assert second.endswith(f"/Outputs/cpac/filt_noglobal/rois_ho/{name.partition('/')[2]}")
