"""Serves one folder on loopback, with the headers that let a page share memory with its worker."""

from __future__ import annotations

import gzip
import sys
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote

# In a checkout, `make playground` makes this a link to the folder that it builds.
SITE = Path(__file__).with_name("site")

_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
    "Vary": "Accept-Encoding",
}
# The system's table of types is not used, since a wrong entry there stops modules from loading.
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".txt": "text/plain; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
}


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder.resolve()
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/"

    def compress_ahead(self) -> None:
        """Spares the first visit the wait."""
        for file in self.folder.rglob("*"):
            if file.suffix in _TYPES and file.is_file():
                _compressed(file, _version(file))

    def find(self, target: str) -> Path | None:
        """The file that a request names, if it lies inside the folder."""
        path = unquote(target.partition("?")[0]).removeprefix("/")
        try:
            file = (self.folder / (path or "index.html")).resolve()
            return file if file.is_relative_to(self.folder) and file.is_file() else None
        except (OSError, ValueError, RuntimeError):
            return None

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A tab that closes while it loads deserves no traceback.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        self.wfile.write(self._answer())

    def do_HEAD(self) -> None:
        self._answer()

    def _answer(self) -> bytes:
        """Sends the headers, and gives the body."""
        if (file := self.server.find(self.path)) is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return b""
        version = _version(file)
        headers = _HEADERS | {"ETag": version}
        status, body = HTTPStatus.NOT_MODIFIED, b""
        if self.headers.get("If-None-Match") != version:
            status = HTTPStatus.OK
            if file.suffix in _TYPES and "gzip" in self.headers.get("Accept-Encoding", ""):
                body, headers["Content-Encoding"] = _compressed(file, version), "gzip"
            else:
                body = file.read_bytes()
            headers["Content-Type"] = _TYPES.get(file.suffix, "application/octet-stream")
            headers["Content-Length"] = str(len(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _version(file: Path) -> str:
    status = file.stat()
    return f'W/"{status.st_mtime_ns:x}-{status.st_size:x}"'


@lru_cache(maxsize=64)
def _compressed(file: Path, version: str) -> bytes:
    return gzip.compress(file.read_bytes(), compresslevel=6)
