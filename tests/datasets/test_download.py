import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from qreferee.datasets.download import DataUnavailable, fetch
from qreferee.errors import DataError

CONTENT = bytes(range(256)) * 400
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture
def home(monkeypatch, tmp_path):
    """A loopback server, with an empty mirror. Its `asked` lists the requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(404 if self.path == "/gone" else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            faults = {"/cut": CONTENT[:5000], "/corrupt": CONTENT[::-1], "/gone": b""}
            self.wfile.write(faults.get(self.path, CONTENT))

    monkeypatch.setenv("QREFEREE_DATA", str(tmp_path / "mirror"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_jobs_at_once_download_once_and_show_progress(home, tmp_path, capsys):
    def job(_):
        return fetch("set", "a.bin", [f"{home.url}/good"], CHECKSUM, tmp_path).read_bytes()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(job, range(3))) == [CONTENT] * 3
    assert home.asked == ["/good"]
    assert [path.name for path in (tmp_path / "data/set").iterdir()] == ["a.bin"]
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("fault", "said"), [("cut", "broke off"), ("corrupt", "another checksum"), ("gone", "404")]
)
def test_a_failed_download_leaves_nothing_and_the_next_home_is_tried(home, tmp_path, fault, said):
    urls = [f"{home.url}/{fault}", f"{home.url}/good"]
    with pytest.raises(DataUnavailable, match=said):
        fetch("set", "a.bin", urls[:1], CHECKSUM, tmp_path)
    assert not list((tmp_path / "data/set").iterdir())
    assert fetch("set", "a.bin", urls, CHECKSUM, tmp_path).read_bytes() == CONTENT


def test_with_no_connection_the_message_says_which_file_goes_where(home, tmp_path):
    with socket.socket() as deaf, pytest.raises(DataUnavailable) as refusal:
        deaf.bind(("127.0.0.1", 0))
        fetch("set", "a.bin", [f"http://127.0.0.1:{deaf.getsockname()[1]}"], CHECKSUM, tmp_path)
    for part in ("a.bin", str(tmp_path / "data/set"), "QREFEREE_DATA", CHECKSUM):
        assert part in str(refusal.value)


def test_the_mirror_comes_first_and_a_wrong_file_in_it_is_refused(home, tmp_path):
    copy = tmp_path / "mirror/set/a.bin"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(CONTENT)
    assert fetch("set", "a.bin", [home.url], CHECKSUM, tmp_path) == copy
    copy.write_bytes(CONTENT[1:])
    with pytest.raises(DataError, match="damaged") as refusal:
        fetch("set", "a.bin", [home.url], CHECKSUM, tmp_path)
    assert not isinstance(refusal.value, DataUnavailable)
    assert not home.asked
    assert not (tmp_path / "data").exists()
