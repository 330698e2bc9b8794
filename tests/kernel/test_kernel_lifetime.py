"""Installing, restarting and ending."""

import json
import os
import subprocess
import sys
import tempfile

import pytest
from jupyter_client.session import Session
from kernel_client import COMMAND, PATIENCE, eventually, is_running

CHILDREN = """
import subprocess
stubborn = ["sh", "-c", "trap '' TERM INT; echo; sleep 1000"]
child = subprocess.Popen(stubborn, start_new_session=True, stdout=subprocess.PIPE)
child.stdout.readline()
orphan = subprocess.check_output("sleep 1000 >/dev/null & echo $!", shell=True)
print(child.pid, int(orphan))
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="children are found through /proc")


def install(*options, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "JUPYTER_"))}
    command = [*COMMAND, "kernel", "install", *options]
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True)


@pytest.mark.parametrize("options", [[], ["--user"]])
def test_jupyter_finds_the_users_kernel(tmp_path, monkeypatch, options):
    from jupyter_core.paths import jupyter_data_dir

    assert install(*options, HOME=str(tmp_path)).returncode == 0
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_DATA_HOME", "JUPYTER_DATA_DIR"):
        monkeypatch.delenv(name, raising=False)
    with open(f"{jupyter_data_dir()}/kernels/sporeling/kernel.json") as file:
        assert json.load(file)["argv"][0] == sys.executable


def test_a_wrong_install_says_why(tmp_path):
    done = install("--user", "--sys-prefix")
    assert done.returncode == 2 and "takes one of" in done.stderr
    (tmp_path / "file").touch()
    done = install(f"--prefix={tmp_path}/file")
    assert done.returncode == 1 and "cannot install the kernel" in done.stderr


def test_a_restart_over_ipc_without_a_key_forgets_the_variables(new_kernel, tmp_path):
    (tmp_path / "random.py").write_text("raise ImportError('the kernel must not load this')")
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder:
        kernel = new_kernel(transport="ipc", ip=f"{folder}/k", session=Session(key=b""))
        kernel.run("x = 1")
        first = kernel.process
        kernel.client.stop_channels()
        kernel.manager.restart_kernel()
        kernel.connect()
        answer = kernel.run("x")
    assert (answer.reply["ename"], answer.reply["execution_count"]) == ("NameError", 1)
    assert first.returncode == 0


@on_linux
def test_shutdown_stops_the_cell_runs_exit_handlers_and_leaves_no_process(new_kernel):
    kernel = new_kernel()
    children = list(map(int, kernel.run(CHILDREN).text().split()))
    kernel.start_and_wait("""
        import atexit, os
        atexit.register(os.mkdir, "farewell")
        print("started")
        while True: pass
    """)
    assert kernel.ask("shutdown", "control", restart=True) == {"status": "ok", "restart": True}
    kernel.process.wait(PATIENCE)
    assert (kernel.folder / "farewell").exists()
    assert len(children) == 2
    eventually(lambda: not any(map(is_running, children)))


def test_shutdown_ends_a_cell_that_ignores_interrupts(new_kernel):
    kernel = new_kernel()
    kernel.start_and_wait("import signal; signal.signal(2, signal.SIG_IGN); print()\nwhile 1: pass")
    kernel.ask("shutdown", "control")
    assert kernel.process.wait(PATIENCE) == 1
    assert "by force" in kernel.log()[-1]


def test_exit_ends_the_kernel(new_kernel):
    kernel = new_kernel()
    assert kernel.run("exit").reply["payload"] == [{"source": "ask_exit", "keepkernel": False}]
    assert kernel.process.wait(PATIENCE) == 0


@on_linux
def test_the_kernel_and_its_children_end_with_its_parent(tmp_path):
    parent = f"""
import os
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="sporeling")
client.execute_interactive({CHILDREN!r})
client.execute("while True: pass")
print(manager.provisioner.pid, flush=True)
os._exit(0)
"""
    output = tmp_path / "output"
    with output.open("w") as file:
        subprocess.run([sys.executable, "-c", parent], stdout=file, check=True, timeout=PATIENCE)
    family = list(map(int, output.read_text().split()))
    assert len(family) == 3
    eventually(lambda: not any(map(is_running, family)))
