"""`sporeling playground`, on a small folder that stands in for the page."""

import gzip
from http.client import HTTPConnection
from threading import Thread

import pytest

from sporeling._cli import playground
from sporeling._cli.usage import UsageError
from sporeling._playground import server


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    folder = home / "site"
    (folder / "engine").mkdir(parents=True)
    (folder / "index.html").write_text("<p>page")
    (folder / "engine/a b.wasm").write_bytes(bytes(5000))
    (home / "site-notes.txt").write_text("private")
    (folder / "link.txt").symlink_to(home / "site-notes.txt")
    with server.Server(folder, 0) as running:
        Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def fetch(site, path, method="GET", **headers):
    connection = HTTPConnection(*site.server_address)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    response = connection.getresponse()
    body = response.read()
    connection.close()
    return response, body


def test_it_listens_on_loopback_and_allows_shared_memory(site):
    response, body = fetch(site, "/?any")
    assert (site.server_address[0], body) == ("127.0.0.1", b"<p>page")
    assert response.headers["Cross-Origin-Opener-Policy"] == "same-origin"
    assert response.headers["Cross-Origin-Embedder-Policy"] == "require-corp"


def test_it_compresses_and_lets_the_browser_keep_files(site):
    path = "/engine/a%20b.wasm"
    response, body = fetch(site, path, Accept_Encoding="gzip, br")
    assert response.headers["Content-Type"] == "application/wasm"
    assert gzip.decompress(body) == fetch(site, path)[1] == bytes(5000)
    assert fetch(site, path, "HEAD")[0].headers["Content-Length"] == "5000"
    version = response.headers["ETag"]
    assert fetch(site, path, If_None_Match=version)[0].status == 304
    (site.folder / "engine/a b.wasm").write_bytes(b"new")
    assert fetch(site, path, If_None_Match=version)[1] == b"new"


@pytest.mark.parametrize(
    "path",
    [
        "/../site-notes.txt",
        "/%2e%2e/site-notes.txt",
        "/engine/..%2f..%2fsite-notes.txt",
        "/%2f{home}/site-notes.txt",
        "/link.txt",
        "/engine/",
        "/index.html%00",
        pytest.param("/" + "x" * 5000, id="long"),
    ],
)
def test_it_serves_only_the_files_in_its_folder(site, path):
    response, body = fetch(site, path.format(home=site.folder.parent))
    assert response.status == 404
    assert b"private" not in body


def test_without_a_page_it_says_how_to_get_one(monkeypatch, tmp_path):
    monkeypatch.setattr(server, "SITE", tmp_path / "site")
    with pytest.raises(SystemExit, match=r"(?s)no playground.*make playground.*make wheel"):
        playground.main([])


def test_a_port_that_is_taken_is_named(monkeypatch, site):
    monkeypatch.setattr(server, "SITE", site.folder)
    port = site.server_address[1]
    with pytest.raises(SystemExit, match=f"cannot use port {port}: .*--port"):
        playground.main([f"--port={port}"])


@pytest.mark.parametrize("options", ["--port", "--port x", "--port -1", "--port 65536", "8000"])
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError, match="takes --port N"):
        playground.main(options.split())
