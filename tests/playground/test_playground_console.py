"""What the playground's console does with a program, whichever page shows it."""

import io
import json
import zipfile

import pytest

from sporeling._playground.files import Folder


def test_variables_outlive_a_run_but_settings_do_not(console):
    console.run(
        "import os, mindspore as ms\nkept = 7\nms.set_context(mode=ms.GRAPH_MODE)\n"
        "ms.set_auto_parallel_context(device_num=4)\nos.environ['LEFT'] = '1'\nos.chdir('..')"
    )
    state = (
        "print(kept, ms.get_context('mode'), ms.get_auto_parallel_context('device_num'),"
        " 'LEFT' in os.environ, 'playground' in os.path.basename(os.getcwd()))"
    )
    assert console.enter(state) == "7 0 4 True False\n"
    assert console.run(state) == "7 1 1 False True\n"


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("1\n'é' * 2", "'éé'\n"),
        ("'é' * 2 ;  # quiet", ""),
        ("None", ""),
        ("", ""),
        ("print(__name__, end='')", "__main__"),
        ("from __future__ import annotations\ndef f(x: missing): pass", ""),
        ("import sys\nsys.stdout.close()\nprint(1)\nsys.exit()\nprint(2)", "1\n"),
        ("from mindspore import Tensor\nTensor", "<class '"),
    ],
)
def test_what_a_program_prints(console, source, printed):
    output = console.run(source)
    assert output.startswith(printed) if printed else not output


@pytest.mark.parametrize(
    ("source", "line", "summary"),
    [
        ("def f():\n    return 1 / 0\n\nf()", 2, "ZeroDivisionError"),
        ("x = 1\nif x\n", 2, "SyntaxError: expected ':'"),
        ("x = 1\nreturn x", 2, "SyntaxError: 'return' outside"),
        ("from mindspore import ops\nops.ones((2, 3)) @ ops.ones((5, 2))", 2, "ValueError"),
        ("import json\njson.loads('{')", 2, "JSONDecodeError"),
        ("input()", 1, "EOFError: the playground has no standard input"),
        ("raise SystemExit('bad')", 1, "SystemExit: bad"),
        ("class E(Exception):\n    __str__ = None\nraise E", 3, "E"),
        ("raise ValueError('x' * 10**6)", 1, "ValueError: xxx"),
    ],
)
def test_an_error_names_the_editors_line(console, source, line, summary):
    failure = console.ask("run_program", source)
    assert (failure["kind"], failure["line"]) == ("error", line)
    assert failure["summary"].startswith(summary)
    assert f'File "main.py", line {line}' in failure["traceback"]
    assert "_playground/" not in failure["traceback"]
    assert len(failure["traceback"]) < 30_000


def test_a_function_of_an_earlier_run_keeps_its_own_lines(console):
    console.run("\n\ndef old():\n    raise KeyError('first text')")
    assert console.ask("run_entry", "old()")["line"] == 4
    failure = console.ask("run_program", "old()\n\n\nprint('second text')")
    assert failure["line"] == 1
    assert "raise KeyError" in failure["traceback"]
    assert "second text" not in failure["traceback"]


def test_displays_need_no_ipython(console):
    console.run(
        "import sys\nfrom mindspore import ops\n"
        "class Drawing:\n    def _repr_svg_(self): return '<svg/>'\n"
        "handle = display(ops.ones(3), display_id=True)\ndisplay(Drawing())\n"
        "handle.update(ops.ones(5))\nassert 'IPython' not in sys.modules"
    )
    tensor, drawing = console.shown["pictures"]
    assert "shape=[5]" in tensor["text"]
    assert "(5,)" in tensor["html"]
    assert "data:image/svg+xml;base64,PHN2Zy8+" in drawing["html"]


def test_completion_reads_imports_and_runs_nothing(console):
    program = "import this\nfrom mindspore import (nn as layers,\n  Tensor)\nprint('ran')"

    def names(line):
        options = console.ask("complete", line, program)
        assert console.shown["stdout"] == ""
        return {option["label"]: option["type"] for option in options}

    assert names("net = layers.De")["Dense"] == "class"
    assert names("x = Ten")["Tensor"] == "class"
    assert "ops" in names("from mindspore import nn, o")
    assert names("this.") == names("print('ran').") == names("nothing[0].at.all") == {}

    console.run("from mindspore import nn\nnet = nn.SequentialCell(nn.Dense(3, 2))")
    assert {"weight", "matmul"} <= set(names("net[0].w"))
    assert console.ask("describe", "net[0].weight", "")["heading"].endswith("(2, 3)")
    assert console.ask("describe", "nn.Dense", "")["heading"].startswith("Dense(in_channels, out")


def test_a_folder_is_listed_whole_and_read_as_a_zip(tmp_path):
    (tmp_path / "run/deep").mkdir(parents=True)
    (tmp_path / "run/deep/a.txt").write_text("abc")
    (tmp_path / "broken").symlink_to("nowhere")
    folder = Folder(str(tmp_path))
    assert json.loads(folder.listing()) == [{"name": "run", "isFolder": True, "bytes": 3}]
    assert zipfile.ZipFile(io.BytesIO(folder.read("run"))).read("run/deep/a.txt") == b"abc"
    folder.remove("run")
    assert folder.listing() == "[]"
    with pytest.raises(ValueError, match="not the name of a file"):
        folder.write("../outside", b"")
