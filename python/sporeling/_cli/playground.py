"""`sporeling playground`: serves the built page on loopback."""

import sys
from contextlib import suppress
from threading import Thread

from sporeling._cli.usage import UsageError
from sporeling._playground import server

# A browser keeps drafts by port, so the default is a fixed one.
_DEFAULT_PORT = 8765
_NOT_BUILT = """\
sporeling: this installation has no playground, since building one needs Node and Rust's
WebAssembly target. In a checkout of Sporeling, do one of these:
  make playground && .venv/bin/sporeling playground
  make wheel && pip install --force-reinstall dist/sporeling-*.whl"""


def main(arguments: list[str]) -> int:
    port = _port(arguments)
    if not (server.SITE / "index.html").is_file():
        sys.exit(_NOT_BUILT)
    try:
        site = server.Server(server.SITE, port)
    except OSError as error:
        sys.exit(f"sporeling: cannot use port {port}: {error.strerror}; choose one with --port N")
    with site, suppress(KeyboardInterrupt):
        Thread(target=site.compress_ahead, daemon=True).start()
        print(f"The playground is at {site.url} (Ctrl-C stops it)", flush=True)
        site.serve_forever()
    return 0


def _port(options: list[str]) -> int:
    match options:
        case []:
            return _DEFAULT_PORT
        case [joined] if joined.startswith("--port="):
            return _port(joined.split("=", 1))
        case ["--port", number] if number.isdecimal() and len(number) < 6 and int(number) < 65536:
            return int(number)
    raise UsageError(f"playground takes --port N, from 0 to 65535, but got '{' '.join(options)}'")
