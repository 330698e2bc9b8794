"""How `make` looks for Node and Chromium, on a PATH that holds only stand-ins."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/require_tool.sh"
# It "installs" each package as a program that does nothing.
APT = f"""for name; do
    echo '#!/bin/sh' > "${{name#-}}"; {shutil.which("chmod")} +x "${{name#-}}"
done; {shutil.which("cp")} nodejs node 2>/dev/null; true"""


@pytest.fixture
def require(tmp_path):
    def require(tool, programs):
        for name, script in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        environment = {"PATH": str(tmp_path)}
        return subprocess.run(
            [SCRIPT, tool], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return require


@pytest.mark.parametrize("tool", ["node", "chromium"])
def test_one_that_is_there_is_used(require, tool):
    done = require(tool, {tool: "", "npm": "", "id": "echo 0", "apt-get": APT})
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("tool", ["node", "chromium"])
def test_a_missing_one_is_named(require, tool):
    done = require(tool, {"id": "echo 1000", "apt-get": APT})
    assert done.returncode == 1
    assert done.stderr.startswith(f"make: {tool.title()}")


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="needs Debian")
@pytest.mark.parametrize("tool", ["node", "chromium"])
def test_root_gets_it_installed(require, tool):
    done = require(tool, {"id": "echo 0", "apt-get": APT})
    assert done.returncode == 0
    assert done.stderr.startswith(f"Installing {tool}")
