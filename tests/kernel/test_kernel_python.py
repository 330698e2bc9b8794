"""What people expect of a Python kernel."""

import base64
import re

import pytest
from kernel_client import PATIENCE, Answer, eventually, is_running


def test_only_the_last_expression_is_shown(kernel):
    assert kernel.run("1\n2").value == "2"
    assert kernel.run("3;").kinds == []


def test_mindspore_is_sporeling_and_the_magics_switch_it(kernel):
    assert kernel.run("import mindspore as ms; ms.__name__").value == "'sporeling'"
    assert kernel.run("%mode graph\nms.get_context('mode') == ms.GRAPH_MODE").value == "True"
    assert kernel.run("%mode eager\n%device").text() == "CPU\n"
    assert kernel.run("%mode lazy").traceback.startswith("UsageError: there is no mode 'lazy'")


def test_shell_commands_and_cell_magics(kernel):
    assert kernel.run("word = 'spore'\n!echo {word}").text().strip() == "spore"
    assert kernel.run("def say(local):\n    !echo $local\nsay(5)").text().strip() == "5"
    assert kernel.run("!exit 3\n_exit_code").value == "3"
    assert "subprocess.Popen" in kernel.run("!sleep 1 &").traceback
    assert kernel.run("lines = !printf 'a\\nb'\nlist(lines)").value == "['a', 'b']"
    assert kernel.run("%%capture caught\nprint('in'); display(1)").kinds == []
    assert kernel.run("caught.stdout, len(caught.outputs)").value == "('in\\n', 1)"


def test_modules_beside_the_notebook_import_and_argparse_sees_no_arguments(kernel):
    kernel.run("%%writefile beside.py\nanswer = 42")
    code = "import argparse, beside; argparse.ArgumentParser().parse_args(), beside.answer"
    assert kernel.run(code).value == "(Namespace(), 42)"


def test_await_at_top_level_and_tasks_between_cells(kernel):
    assert kernel.run("import asyncio\nawait asyncio.sleep(0, 'woke')").value == "'woke'"
    request = kernel.start("""
        async def later():
            print("in the background")
            return 7
        task = asyncio.create_task(later())
    """)
    assert kernel.published(request, "stream")["text"] == "in the background\n"
    assert kernel.run("await task").value == "7"
    assert kernel.run("asyncio.run(later())").value == "7"
    assert kernel.run("asyncio.get_event_loop() is task.get_loop()").value == "True"


def test_a_cells_function_has_its_source(kernel):
    kernel.run("def area(r):\n    return 3 * r * r")
    answer = kernel.run("import inspect; print(inspect.getsource(area), end='')")
    assert answer.text() == "def area(r):\n    return 3 * r * r\n"


def test_a_traceback_shows_the_users_lines_alone(kernel):
    kernel.run("from mindspore import ops\ndef mix():\n    return ops.ones(2) + ops.ones(3)")
    answer = kernel.run("mix()")
    assert answer.reply["ename"] == "ValueError"
    assert "return ops.ones(2) + ops.ones(3)" in answer.traceback
    files = re.findall(r'File "(.*)"', answer.traceback)
    assert [file.startswith("<cell ") for file in files] == [True, True]
    assert answer.reply["traceback"] == answer.of("error")[0]["traceback"]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import sys; sys.exit(3)", "SystemExit"),
        ("import asyncio; await asyncio.sleep(0); raise SystemExit", "SystemExit"),
        ("1 +", "SyntaxError"),
        ("raise OSError('\\udcff')", "OSError"),
        ("raise ExceptionGroup('both', [KeyError(), OSError()])", "ExceptionGroup"),
        ("class Odd(Exception): __str__ = None\nraise Odd", "Odd"),
        ("def down(): down()\ndown()", "RecursionError"),
    ],
)
def test_no_error_ends_the_kernel(kernel, code, error):
    kernel.run("kept = 1")
    answer = kernel.run(code)
    assert (answer.reply["status"], answer.reply["ename"]) == ("error", error)
    assert answer.kinds == ["error"]
    assert kernel.run("kept").value == "1"


def test_the_debugger_talks_through_input(kernel):
    kernel.run("def fail(secret): 1 / 0\nfail(1234)")
    request = kernel.start("%debug")
    for command in ("p secret + 1", "q"):
        kernel.client.get_stdin_msg(timeout=PATIENCE)
        kernel.client.input(command)
    assert "1235" in kernel.answer(request).text()


@pytest.mark.parametrize(
    "work",
    [
        "while True: pass",
        "import time; time.sleep(1000)",
        "import asyncio; await asyncio.sleep(1000)",
        "while True: print('more')",
        "from mindspore import ops; x = ops.eye(300)\nwhile True: x = x @ x",
    ],
)
def test_an_interrupt_stops_the_cell_and_keeps_the_variables(kernel, work):
    request = kernel.start_and_wait(f"kept = 2; print('started')\n{work}")
    kernel.manager.interrupt_kernel()
    answer = kernel.answer(request)
    assert answer.reply["ename"] == "KeyboardInterrupt"
    assert "sporeling" not in answer.traceback
    assert kernel.run("kept").value == "2"


@pytest.mark.parametrize("run", ["!{command}", "subprocess.run(command, shell=True)"])
def test_an_interrupt_stops_a_child_and_its_cell(kernel, run):
    kernel.run("import subprocess; command = 'echo $$; exec sleep 1000'")
    request = kernel.start(f"{run}\nprint('went on')")
    child = int(kernel.published(request, "stream")["text"])
    kernel.manager.interrupt_kernel()
    answer = kernel.answer(request)
    assert answer.reply["ename"] == "KeyboardInterrupt" and "went on" not in answer.text()
    eventually(lambda: not is_running(child))


def test_an_interrupt_between_cells_does_nothing(kernel):
    kernel.ask("interrupt", "control")
    kernel.ask("kernel_info")
    answer = kernel.run("'calm'")
    assert (answer.kinds, answer.value) == (["execute_result"], "'calm'")


def test_output_of_every_origin_arrives_in_order(kernel):
    answer = kernel.run("""
        import ctypes, multiprocessing, os, subprocess, sys, threading
        print("python")
        os.write(1, "descriptor é\\n".encode())
        thread = threading.Thread(target=print, args=["thread"]); thread.start(); thread.join()
        subprocess.run(["echo", "child"], stdout=sys.stdout)
        fork = multiprocessing.get_context("fork").Process(target=print, args=["fork"])
        fork.start(); fork.join()
        sys.stdout.buffer.write(b"bytes\\n")
        os.system("echo complaint >&2")
        ctypes.CDLL(None).printf(b"native");
    """)
    assert answer.text() == "python\ndescriptor é\nthread\nchild\nfork\nbytes\nnative"
    assert answer.text("stderr").endswith("complaint\n")


def test_a_thread_prints_after_its_cell_has_ended(kernel):
    request = kernel.start("""
        import os, threading
        os.mkfifo("gate")
        threading.Thread(target=lambda: print(open("gate").read(), end="")).start()
    """)
    kernel.answer(request)
    kernel.ask("kernel_info")
    (kernel.folder / "gate").write_text("late")
    assert kernel.published(request, "stream")["text"] == "late"


def test_a_flood_is_batched_with_nothing_lost(kernel):
    answer = kernel.run("""
        import subprocess, sys
        for i in range(50_000):
            print(i, flush=True)
            print(-i, file=sys.stderr, flush=True)
        subprocess.run(["seq", "50000", "499999"]);
    """)
    assert answer.text().split() == [str(i) for i in range(500_000)]
    assert answer.text("stderr").split() == [str(-i) for i in range(50_000)]
    assert len(answer.messages) < 10_000


@pytest.mark.parametrize("prelude", ["", "%matplotlib inline"])
def test_plots_appear_inline(kernel, prelude):
    answer = kernel.run(f"{prelude}\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);")
    (figure,) = answer.of("display_data")
    assert base64.b64decode(figure["data"]["image/png"]).startswith(b"\x89PNG")


def test_tqdm_chooses_its_widget(kernel):
    answer = kernel.run("from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass")
    (bar,) = answer.of("display_data")
    assert "application/vnd.jupyter.widget-view+json" in bar["data"]
    assert 3 in [message["data"]["state"].get("value") for message in answer.of("comm_msg")]
    assert "3/3" in kernel.run("import tqdm\nfor _ in tqdm.tqdm(range(3)): pass").text("stderr")


def test_a_slider_reruns_its_function_into_its_own_output(kernel):
    opened = kernel.run("""
        import ipywidgets
        ipywidgets.interact(lambda n: print(n * n), n=(0, 10));
    """).of("comm_open")
    ids = {widget["data"]["state"]["_model_name"]: widget["comm_id"] for widget in opened}
    update = {"method": "update", "state": {"value": 9}, "buffer_paths": []}
    request = kernel.send("comm_msg", {"comm_id": ids["IntSliderModel"], "data": update})
    answer = Answer({}, kernel.outputs(request))
    assert answer.text() == "81\n"
    to_output = [
        m["data"]["state"] for m in answer.of("comm_msg") if m["comm_id"] == ids["OutputModel"]
    ]
    assert to_output == [{"msg_id": request}, {"msg_id": ""}]


def test_none_of_this_loaded_another_kernel(kernel):
    assert kernel.run("import sys; {'ipykernel', 'zmq'} & set(sys.modules)").value == "set()"
