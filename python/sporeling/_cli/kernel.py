"""`sporeling kernel`: installs the Jupyter kernel, or is it."""

import sys

from sporeling import _kernel
from sporeling._cli.usage import UsageError


def main(arguments: list[str]) -> int:
    match arguments:
        case ["install", *options]:
            return _install(_prefix(options))
        case ["-f", connection_file]:
            return _kernel.serve(connection_file)
    raise UsageError("kernel needs 'install', or -f CONNECTION_FILE as Jupyter gives it")


def _prefix(options: list[str]) -> str | None:
    match options:
        case [] | ["--user"]:
            return None
        case ["--sys-prefix"]:
            return sys.prefix
        case ["--prefix", folder] if folder:
            return folder
        case [joined] if joined.startswith("--prefix="):
            return _prefix(joined.split("=", 1))
    raise UsageError(
        "kernel install takes one of --user, --sys-prefix and --prefix DIR, "
        f"but got '{' '.join(options)}'"
    )


def _install(prefix: str | None) -> int:
    from sporeling._kernel import spec

    try:
        folder = spec.install(prefix)
    except OSError as error:
        sys.exit(f"sporeling: cannot install the kernel: {error}")
    print(f"Installed the kernel 'sporeling' in {folder}", file=sys.stderr)
    return 0
