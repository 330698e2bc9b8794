"""What entries do: the prompt, magics, errors, interrupts and leaving."""

import pytest

CTRL_C, CTRL_D = "\x03", "\x04"


def test_the_prompt_follows_the_context(repl):
    repl.enter("%mode graph")
    assert repl.lines[-1] == "[graph, CPU, 1 rank] >>>"
    repl.enter("%device ascend")
    assert repl.lines[-1] == "[graph, Ascend (simulated), 1 rank] >>>"
    repl.enter("from mindspore import *; import mindspore as ms")
    assert repl.enter("ms.get_context('device_target')") == "'Ascend'"
    repl.enter("ms.set_context(mode=ms.PYNATIVE_MODE, device_target='CPU')")
    repl.enter("ms.set_auto_parallel_context(parallel_mode='semi_auto_parallel', device_num=8)")
    assert repl.lines[-1] == "[eager, CPU, 8 ranks] >>>"
    assert (repl.enter("%mode"), repl.enter("%device")) == ("eager", "CPU")


def test_a_wrong_magic_names_the_choices(repl):
    assert repl.enter("%mode fast").endswith("there is no mode 'fast'; use %mode eager|graph")
    assert repl.enter("%device TPU").endswith("use %device CPU|GPU|Ascend")
    assert repl.lines[-1] == "[eager, CPU, 1 rank] >>>"


def test_ipython_help_magics_and_shell(repl):
    assert "Return the number of items" in repl.enter("len?")
    assert "Wall time" in repl.enter("%time x = 20")
    assert repl.enter("!echo $x") == "20"
    assert repl.enter("x + 1") == "21"
    assert repl.enter("_ * 2") == "42"
    assert "x + 1" in repl.enter("%history")
    repl.enter("import asyncio")
    assert repl.enter("await asyncio.sleep(0, 'woke')") == "'woke'"


def test_a_blank_line_ends_a_cell_magic(repl):
    repl.continue_with("%%writefile stop.py\r", margin=0)
    repl.continue_with("raise SystemExit('no data')\r", margin=0)
    repl.press("\r")
    assert repl.enter("%run stop.py") == "no data"


def test_profile_magic_counts_the_cells_lines(repl, tmp_path):
    repl.enter("import sporeling as ms")
    repl.continue_with("%%profile --trace 'a trace.json'\r", margin=0)
    repl.continue_with("y = ms.Tensor([2.0]).square()\r", margin=0)
    repl.press("\r")
    assert repl.enter("_.to_dict()['line'][0]['name']") == "'<profiled cell 1>:2'"
    assert repl.enter("y.item()") == "4.0"
    assert "Square" in (tmp_path / "a trace.json").read_text()


def test_a_program_can_read_a_line(repl):
    repl.send("name = input('who? ')\r")
    repl.wait(lambda: repl.before_cursor == "who? ")
    repl.press("Ada\r")
    assert repl.enter("name") == "'Ada'"


def test_threads_run_while_the_prompt_waits(repl, tmp_path):
    repl.paste(
        "import os, threading, time\n"
        "def answer():\n"
        "    while not os.path.exists('question'): time.sleep(0.01)\n"
        "    open('answer', 'w').close()\n"
        "threading.Thread(target=answer).start()"
    )
    repl.press("\r")
    (tmp_path / "question").touch()
    repl.wait((tmp_path / "answer").exists)


def test_modules_of_the_current_folder_import(repl, tmp_path):
    (tmp_path / "model.py").write_text("from mindspore import context\n")
    assert repl.enter("import model; model.context.__name__") == "'sporeling.context'"


def test_a_traceback_shows_only_the_users_lines(repl):
    repl.enter("import mindspore as ms; kept = 7")
    repl.press("def configure():\r    ms.set_context(colour=1)\r\r")
    report = repl.enter("configure()").splitlines()
    assert [line.strip() for line in report if line.startswith("  ") and "^" not in line] == [
        'File "<cell 3>", line 1, in <module>',
        "configure()",
        'File "<cell 2>", line 2, in configure',
        "ms.set_context(colour=1)",
    ]
    assert "SyntaxError" in repl.enter("1 +* 2")
    assert repl.enter("kept") == "7"
    assert "ms.set_context" in repl.enter("import inspect; print(inspect.getsource(configure))")


def test_the_debugger_opens_at_the_error(repl):
    repl.enter("(lambda secret: 1 / 0)(41)")
    repl.send("%debug\r")
    repl.wait_for_typed("pdb> ")
    repl.send("secret + 1\r")
    repl.wait_for_line("42")
    repl.press("q\r")


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_tensor_error_keeps_the_variables(repl, mode):
    repl.enter(f"%mode {mode}")
    repl.enter("from mindspore import jit, ops; x = ops.ones((2, 3))")
    report = repl.enter("jit(lambda a: ops.matmul(a, a))(x)" if mode == "graph" else "x @ x")
    assert "ValueError" in report and "(2, 3)" in report
    assert "OutOfMemoryError" in repl.enter("ops.ones((1 << 20, 1 << 20)) + 1")
    assert repl.enter("float(x.sum())") == "6.0"


@pytest.mark.parametrize(
    "work",
    [
        "while True: pass",
        "__import__('time').sleep(1000)",
        "while True: x = ops.tanh(x @ x)",
        "while True: x = step(x)",
    ],
)
def test_ctrl_c_stops_work_and_keeps_the_variables(repl, work):
    repl.enter("from mindspore import jit, ops; x = ops.ones((256, 256))")
    repl.enter("step = jit(lambda x: ops.tanh(x @ x))")
    repl.paste(f"kept = 42\nprint('started')\n{work}")
    repl.send("\r")
    repl.wait_for_line("started")
    assert repl.press(CTRL_C)[-1] == "KeyboardInterrupt"
    assert repl.enter("kept, float(step(x).mean())") == "(42, 1.0)"


def test_ctrl_c_drops_the_rest_of_a_paste(repl):
    repl.send("print('started'); __import__('time').sleep(1000)\rlate = 1\r")
    repl.wait_for_line("started")
    repl.press(CTRL_C)
    assert repl.enter("'late' in dir()") == "False"


def test_ctrl_c_at_the_prompt_drops_the_draft(repl):
    repl.continue_with("if True:\r", margin=4)
    repl.press(CTRL_C)
    assert repl.enter("1 + 1") == "2"


@pytest.mark.parametrize(
    "keys, status",
    [
        (CTRL_D, 0),
        ("exit\r", 0),
        ("quit()\r", 0),
        ("exit(3)\r", 3),
        ("raise SystemExit('why')\r", 1),
    ],
)
def test_leaving_runs_exit_handlers_and_restores_the_terminal(repl, tmp_path, keys, status):
    repl.enter("import atexit, os; atexit.register(os.system, 'stty -a > modes')")
    repl.send(keys)
    assert repl.exit_status() == status
    assert {"echo", "icanon", "isig"} <= set((tmp_path / "modes").read_text().split())
