"""Makes this checkout's package and command part of the running Python's environment.

`maturin develop` does the same, but builds with settings of its own, so cargo would compile the
binding's dependencies again each time that it alternates with the tests.
"""

import shlex
import sys
import sysconfig
from pathlib import Path

# To a shell, the second line runs this file with Python, whatever its path holds; to Python it is
# a string.
LAUNCHER = """\
#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys

from sporeling._cli import main

if __name__ == "__main__":
    sys.exit(main())
"""

source = Path(__file__).resolve().parents[1] / "python"
Path(sysconfig.get_path("purelib"), "sporeling.pth").write_text(f"{source}\n")
command = Path(sysconfig.get_path("scripts"), "sporeling")
command.write_text(LAUNCHER.format(python=shlex.quote(sys.executable)))
command.chmod(0o755)
