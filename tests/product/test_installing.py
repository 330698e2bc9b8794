"""Each way to install gives a product that works away from the checkout.

These build the engine several times, and download packages. `OTHER_PYTHON` names a second version
of Python, and `MINDSPORE_PYTHON` one that has real MindSpore. Git routes install the last commit.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
ASK_THE_KERNEL = """
from jupyter_client.manager import run_kernel
with run_kernel(kernel_name="sporeling") as client:
    client.execute_interactive("import mindspore as ms; print(ms.Tensor([20.5]) * 2 + 1)")
"""
# The builds share their dependencies, and nothing else of the checkout's.
ENVIRONMENT = {
    **{
        name: value for name, value in os.environ.items() if not name.startswith(("PYO3", "PYTHON"))
    },
    "CARGO_TARGET_DIR": str(ROOT / "target/installs"),
}

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]


def run(*command, cwd, env=ENVIRONMENT):
    done = subprocess.run([*map(str, command)], cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout


def named_by(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def made(target, pattern):
    # Building the page again would take it from the browser tests, which run meanwhile.
    kept = ["--old-file=playground"] * (ROOT / "web-playground/dist/index.html").is_file()
    run("make", *kept, target, cwd=ROOT, env=os.environ)
    return max(ROOT.glob(f"dist/{pattern}"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def wheel():
    return made("wheel", "*.whl")


def install(python, folder, *packages):
    run(python, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "jupyter-client", *packages, cwd=folder)
    (folder / "example.py").write_text(EXAMPLE)
    return folder / "venv/bin"


def check_product(scripts, folder):
    assert "Plan for 8 virtual ranks" in run(scripts / "sporeling", "run", "example.py", cwd=folder)
    assert "threads" in run(scripts / "sporeling", "doctor", cwd=folder).lower()
    run(scripts / "sporeling", "kernel", "install", "--sys-prefix", cwd=folder)
    assert "[42.]" in run(scripts / "python", "-c", ASK_THE_KERNEL, cwd=folder)


@pytest.mark.parametrize("numpy", ["numpy==1.26.*", "numpy>=2"])
def test_the_wheel(wheel, numpy, tmp_path):
    check_product(install(sys.executable, tmp_path, wheel, numpy), tmp_path)


def test_the_wheel_on_another_python_with_real_processes(wheel, tmp_path):
    scripts = install(named_by("OTHER_PYTHON"), tmp_path, f"{wheel}[mpi]")
    check_product(scripts, tmp_path)
    (tmp_path / "ranks.py").write_text(
        "from mindspore.communication import *\ninit()\nprint('of', get_group_size())"
    )
    said = run(scripts / "sporeling", "launch", "-n", 2, "ranks.py", cwd=tmp_path)
    assert said.count("of 2") == 2


def test_the_wheel_beside_mindspore(wheel, tmp_path):
    python = named_by("MINDSPORE_PYTHON")
    scripts = install(python, tmp_path, wheel, "numpy==1.26.*")
    theirs = run(python, "-c", "import site; print(site.getsitepackages()[0])", cwd=tmp_path)
    (next(tmp_path.glob("venv/lib/*/site-packages")) / "peer.pth").write_text(theirs)
    check_product(scripts, tmp_path)
    both = "import mindspore as a, sporeling as b; print(a is b, a.ops.ones(2).sum() + 1)"
    assert run(scripts / "python", "-c", both, cwd=tmp_path).split()[-2:] == ["False", "3.0"]
    assert run(scripts / "sporeling", "run", "-c", both, cwd=tmp_path).split() == ["True", "3.0"]


@pytest.mark.skipif(sys.platform != "linux", reason="the wheel is for another system")
def test_the_wheel_is_portable_and_has_the_playground(wheel, tmp_path):
    assert "abi3-manylinux_2_28" in wheel.name
    assert "sporeling/_playground/site/index.html" in zipfile.ZipFile(wheel).namelist()
    emulator = shutil.which("qemu-x86_64") or pytest.skip("qemu-x86_64 is not installed")
    # Later versions of NumPy need more than the first x86-64 processors had.
    python = install(sys.executable, tmp_path, wheel, "numpy==1.26.*") / "python"
    oldest = emulator, "-cpu", "qemu64", python, "-m", "sporeling"
    assert "baseline" in run(*oldest, "doctor", cwd=tmp_path)
    assert "Plan for 8 virtual ranks" in run(*oldest, "run", "example.py", cwd=tmp_path)


def test_the_source_distribution(tmp_path):
    python = os.environ.get("OTHER_PYTHON", sys.executable)
    scripts = install(python, tmp_path, "--no-cache-dir", made("sdist", "*.tar.gz"))
    check_product(scripts, tmp_path)
    (package,) = tmp_path.glob("venv/lib/*/site-packages/sporeling")
    assert (package / "_playground/site/index.html").is_file()
    assert (package / "_rust_cells/workspace/kernel/rust-cells/Cargo.lock").is_file()


def test_pip_from_a_git_url(tmp_path):
    scripts = install(sys.executable, tmp_path, f"git+{ROOT.as_uri()}", "numpy==1.26.*")
    check_product(scripts, tmp_path)


def test_a_rust_project_depends_on_the_engine_by_git_url(tmp_path):
    page = (ROOT / "docs/rust.md").read_text().partition("## The `engine` crate")[2]
    manifest, program = re.findall(r"```(?:toml|rust)\n(.*?)```", page, re.DOTALL)[:2]
    run("cargo", "new", "--vcs", "none", "user", cwd=tmp_path)
    package = (tmp_path / "user/Cargo.toml").read_text().partition("[dependencies]")[0]
    manifest = manifest.replace("file:///path/to/sporeling", ROOT.as_uri())
    (tmp_path / "user/Cargo.toml").write_text(package + manifest)
    (tmp_path / "user/src/main.rs").write_text(program)
    unoptimised = "--config", 'profile.dev.package."*".opt-level=0'
    assert "6.0000002" in run("cargo", "run", *unoptimised, cwd=tmp_path / "user")


def test_the_crates_compile_for_arm():
    target = "aarch64-unknown-linux-gnu"
    run("rustup", "target", "add", target, cwd=ROOT)
    run("cargo", "check", "--locked", "--workspace", "--target", target, cwd=ROOT)
