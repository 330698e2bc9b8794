"""The kernel, installed by the real command into folders that only these tests use."""

import subprocess

import pytest
from kernel_client import COMMAND, Kernel


@pytest.fixture(scope="module", autouse=True)
def jupyter_home(installed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(installed / "share" / "jupyter"))
        patch.setenv("JUPYTER_RUNTIME_DIR", str(installed / "runtime"))
        patch.setenv("IPYTHONDIR", str(installed / "ipython"))
        for name in ("MPLBACKEND", "PYTHONDEVMODE", "PYTHONSAFEPATH", "PYTHONUNBUFFERED"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("jupyter")
    subprocess.run([*COMMAND, "kernel", "install", "--prefix", prefix], check=True)
    return prefix


@pytest.fixture(scope="module")
def kernel(jupyter_home, tmp_path_factory):
    """Shared by the tests of a module."""
    kernel = Kernel(tmp_path_factory.mktemp("notebook"))
    yield kernel
    kernel.close()


@pytest.fixture
def new_kernel(tmp_path):
    kernels = []

    def new_kernel(**options):
        kernels.append(Kernel(tmp_path, **options))
        return kernels[-1]

    yield new_kernel
    for kernel in kernels:
        kernel.close()
