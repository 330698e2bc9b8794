"""The Python side of the Jupyter kernel: IPython's shell, with its output sent to the notebook."""

import faulthandler
import os
import signal
import sys

from sporeling import _native
from sporeling._cli import alias


def serve(connection_file: str) -> int:
    """Runs the kernel until it is shut down, and gives the exit status."""
    # Until the session has started, and once it is over, there is nothing to interrupt.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        kernel = _native.Kernel(connection_file)
    except OSError as error:
        sys.exit(f"sporeling: {error}")
    # A crash takes the sockets with it, so its report goes to Jupyter's log.
    faulthandler.enable(os.dup(2))
    # A notebook's own `argparse` must not meet the kernel's arguments.
    sys.argv = [""]
    alias.install()

    # Clients connect while IPython loads.
    from sporeling._kernel.session import NotebookSession

    session = NotebookSession(kernel)
    # Last, so that a user's `random.py` cannot stand in for a module that the shell imports.
    if not os.environ.get("PYTHONSAFEPATH"):
        sys.path.insert(0, "")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return kernel.serve(session)
    finally:
        signal.signal(signal.SIGINT, lambda *_: None)
