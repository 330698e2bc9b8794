"""Installs the kernelspec, through which Jupyter finds and starts the kernel."""

import json
import os
import sys
from pathlib import Path

from sporeling._compile_files import write_atomically

_LOGO = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 64" width="64" height="64">
<path d="M25 34h14l3 20a10 6 0 0 1-20 0z" fill="#d9b98c"/>
<path d="M4 34a28 28 0 0 1 56 0q0 4-28 4t-28-4z" fill="#d1495b"/>
<g fill="#fff"><circle cx="19" cy="26" r="4"/><circle cx="33" cy="16" r="4"/>
<circle cx="44" cy="27" r="5"/></g></svg>
"""


def install(prefix: str | None) -> Path:
    """Writes it under `prefix`, or with `None` for this user, and gives its folder."""
    data = _users_data_folder() if prefix is None else Path(prefix, "share", "jupyter")
    folder = data.absolute() / "kernels" / "sporeling"
    spec = {
        # -P keeps the notebook's folder out of `sys.path` while the kernel loads.
        "argv": [sys.executable, "-P", "-m", "sporeling", "kernel", "-f", "{connection_file}"],
        "display_name": "Sporeling",
        "language": "python",
        "metadata": {"debugger": False},
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(str(folder / "logo-svg.svg"), _LOGO.encode())
    write_atomically(str(folder / "kernel.json"), json.dumps(spec, indent=2).encode() + b"\n")
    return folder


def _users_data_folder() -> Path:
    if chosen := os.environ.get("JUPYTER_DATA_DIR"):
        return Path(chosen)
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Jupyter"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "jupyter")
