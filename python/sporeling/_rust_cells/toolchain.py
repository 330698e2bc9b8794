"""Finds Rust, says what is missing from it, and runs cargo with progress."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sporeling._rust_cells.errors import RustError

# Would send what cargo builds to a place where it is not looked for.
_UNWANTED = ("CARGO_BUILD_TARGET", "CARGO_BUILD_BUILD_DIR")
_SHOWN_ERROR_CHARACTERS = 4000


def environment() -> dict[str, str]:
    """Also finds a Rust that was installed after this process started."""
    variables = {name: value for name, value in os.environ.items() if name not in _UNWANTED}
    home = Path(variables.get("CARGO_HOME") or Path.home() / ".cargo")
    variables["PATH"] = os.pathsep.join([variables.get("PATH", os.defpath), str(home / "bin")])
    return variables


def check() -> str:
    """The compiler's version, once all that cells need is found."""
    path = environment()["PATH"]
    for tool in ("cargo", "rustc"):
        if shutil.which(tool, path=path) is None:
            raise RustError(
                f"Rust cells need {tool}, which is not installed. Get Rust from "
                "https://rustup.rs, then run: rustup component add rust-src"
            )
    if not Path(_rustc("--print", "sysroot"), "lib/rustlib/src/rust/library").is_dir():
        raise RustError(
            "Rust cells need the standard library's source. Run: rustup component add rust-src"
        )
    if shutil.which("cc", path=path) is None:
        raise RustError("Rust cells need a C linker (cc). Install gcc or clang")
    return _rustc("--version", "--verbose")


def _rustc(*arguments: str) -> str:
    # Builds run away from the user's folder, where a toolchain file could choose another Rust.
    done = subprocess.run(
        ["rustc", *arguments], capture_output=True, text=True, cwd=os.sep, env=environment()
    )
    if done.returncode != 0:
        raise RustError(f"rustc does not run: {done.stderr.strip()}")
    return done.stdout.strip()


def cargo(title: str, arguments: list[str], folder: Path, target: Path) -> list[dict[str, Any]]:
    """Builds in `folder`, and gives cargo's record of each crate."""
    command = ["cargo", arguments[0], "--message-format=json-render-diagnostics", *arguments[1:]]
    variables = {"CARGO_TARGET_DIR": str(target)}
    crates, start = [], time.monotonic()
    print(f"  {title}", end="", file=sys.stderr, flush=True)
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment() | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                if line.startswith(b'{"reason":"compiler-artifact"'):
                    crates.append(json.loads(line))
                    if not crates[-1]["fresh"]:
                        progress = f"{len(crates)} crates, {time.monotonic() - start:.0f} s"
                        print(f"\r  {title}: {progress}", end="", file=sys.stderr, flush=True)
        except BaseException:
            end_group(process)
            raise
        finally:
            print(file=sys.stderr)
        if process.wait() != 0:
            log.seek(0)
            lines = [
                line for line in log if not line.lstrip().startswith(("Compiling", "Download"))
            ]
            details = "".join(lines)[-_SHOWN_ERROR_CHARACTERS:].rstrip()
            raise RustError(f"cargo could not build {title}:\n{details}")
    return crates


def end_group(leader: subprocess.Popen[bytes]) -> None:
    """Ends a process that leads its group, and all that it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
