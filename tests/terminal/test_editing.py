"""Typing, pasting, completion and colour, as a terminal shows them."""

import re

import pytest

PROMPT = "[eager, CPU, 1 rank] >>>"
UP, LEFT, BACKSPACE, F1, ALT_ENTER = "\x1b[A", "\x1b[D", "\x7f", "\x1bOP", "\x1b\r"

PROGRAM = '''\
import functools

class Greeter:
    """Says hello.

    Twice."""

    @functools.cache
    def first(self):
        word = "é"

# at the margin
        return word

    def second(self):
        return [
1,

2]

if Greeter().first() != "é":
    result = None

else:
    result = (Greeter.__doc__, Greeter().second())
print("got", result)
'''
RESULT = r"got ('Says hello.\n\n    Twice.', [1, 2])"


def shows_result(repl):
    # Python 3.13 strips a docstring's margin.
    return RESULT in repl.lines or RESULT.replace("    ", "") in repl.lines


def test_a_typed_block_is_indented(repl):
    repl.continue_with("def sign(x):\r", margin=4)
    repl.continue_with("if x < 0:\r", margin=8)
    repl.continue_with("y = -1\r", margin=8)
    repl.continue_with("else:\r", margin=8)
    repl.continue_with("y = 1\r", margin=8)
    repl.send(BACKSPACE)
    repl.wait(lambda: repl.before_cursor == "    ")
    repl.continue_with("return y\r", margin=0)
    repl.press("\r")
    assert repl.lines[2:] == [
        PROMPT,
        "def sign(x):",
        "    if x < 0:",
        "        y = -1",
        "    else:",
        "        y = 1",
        "    return y",
        "",
        PROMPT,
    ]
    assert repl.enter("sign(-3), sign(3)") == "(-1, 1)"


def test_lines_may_bring_their_own_indentation(repl):
    repl.continue_with("for i in range(2):\r", margin=4)
    repl.continue_with("  j = i is 1\r", margin=2)  # a warning must not end the block
    repl.continue_with("  print(i, j)\r", margin=2)
    assert repl.press("\r")[-2:] == ["0 False", "1 True"]


def test_an_earlier_line_can_be_edited(repl):
    repl.continue_with("print(1,\r", margin=4)
    repl.send(f"3){UP}\x05 2,")
    repl.wait_for_typed("print(1, 2,")
    assert repl.press(ALT_ENTER)[-1] == "1 2 3"


def test_enter_runs_a_line_from_its_middle(repl):
    assert repl.press(f"12 + 3{LEFT * 4}0\r") == ["123"]


def test_a_wrapped_line_is_redrawn_in_place(repl):
    first = f"xs = ['{'日本' * 30}',"
    repl.continue_with(first + "\r", margin=4)
    repl.press("]\r")
    assert "".join(repl.lines[2:]) == f"{PROMPT}{first}    ]{PROMPT}"


def test_a_marked_paste_waits_for_enter(repl):
    repl.paste(PROGRAM)
    repl.wait_for_line('print("got", result)')
    assert repl.lines[2:] == [PROMPT, *PROGRAM.split("\n")]
    repl.press("\r")
    assert shows_result(repl)


def test_one_enter_runs_a_pasted_block(repl):
    repl.paste("    for i in (1, 2):\n\n        print(-i)")
    repl.wait_for_typed("print(-i)")
    assert repl.press("\r") == ["-1", "-2"]


@pytest.mark.parametrize("line_end", ["\r", "\n", "\r\n"])
def test_an_unmarked_paste_runs_as_written(repl, line_end):
    repl.send(PROGRAM.replace("\n", line_end))
    repl.wait(lambda: shows_result(repl))
    assert "Error" not in repl.text


def test_a_long_unmarked_paste_loses_nothing(repl):
    body = "".join(f"\tn += {i}\r\r" for i in range(250))
    repl.send(f"def total():\r\tn = 0\r{body}\treturn n\rtotal()\r")
    repl.wait_for_line(str(sum(range(250))))


def test_lines_typed_ahead_each_show_their_value(repl):
    repl.send("1 + 1\r2 + 2\r")
    repl.wait_for_line("4")
    assert repl.lines[2:6] == [f"{PROMPT} 1 + 1", "2", f"{PROMPT} 2 + 2", "4"]


@pytest.mark.parametrize("marked", [True, False])
def test_a_pasted_transcript_runs_without_its_output(repl, marked):
    transcript = ">>> def f(x):\n...     return x\n...\n>>> f(f)\n<function f>\n>>> f(6) * 7\n0"
    repl.paste(transcript) if marked else repl.send(transcript.replace("\n", "\r"))
    repl.send("\r")
    repl.wait_for_line("42")
    assert "Error" not in repl.text


@pytest.mark.parametrize(
    "typed, completed",
    [
        ("'é' + long_na", "'é' + long_name"),
        ("long_name.startsw", "long_name.startswith"),
        ("import mindsp", "import mindspore"),
        ("from mindspore import conte", "from mindspore import context"),
        ("ms.context.set_auto_p", "ms.context.set_auto_parallel_context"),
        ("%devi", "%device"),
        ("%device as", "%device Ascend"),
        ("open('notes_on", "open('notes_on_this.txt"),
    ],
)
def test_tab_completes(repl, tmp_path, typed, completed):
    (tmp_path / "notes_on_this.txt").touch()
    repl.enter("import mindspore as ms; long_name = 'text'")
    repl.send(typed + "\t")
    repl.wait_for_typed(completed)


def test_tab_reads_attributes_but_calls_nothing(repl):
    repl.enter("from unittest.mock import Mock; net = Mock(weight=1.5)")
    repl.send("net.weight.is_int\t")
    repl.wait_for_typed("net.weight.is_integer")
    repl.press("\x03")
    repl.press("net().\t\x03")
    assert repl.enter("net.call_count") == "0"


def test_tab_lists_the_choices(repl):
    repl.enter("choice_one = choice_two = 0")
    repl.send("choi\t")
    repl.wait(lambda: ["choice_one", "choice_two"] in [line.split() for line in repl.lines])
    repl.wait_for_typed(">>> choice_")


def test_f1_explains_the_name_and_keeps_the_draft(repl):
    repl.send("divmod(7, " + F1)
    repl.wait(lambda: "x//y, x%y" in repl.text and repl.before_cursor.endswith("divmod(7, "))
    assert repl.enter("2)") == "(3, 1)"


def test_code_is_coloured(repl):
    repl.send("name if 12 else 'text'")
    repl.wait_for_typed("'text'")
    colours = [repl.colour_of(word) for word in ("name", "if", "12", "text")]
    assert colours[0] == "default"
    assert len(set(colours)) == 4


def test_no_color_is_honoured(open_repl):
    repl = open_repl(NO_COLOR="1")
    repl.enter("1 if True else 'a'")
    repl.enter("len?")
    repl.enter("1 / 0")
    assert "ZeroDivisionError" in repl.text
    assert not re.search(rb"\x1b\[[\d;]*m", repl.received)


def test_a_dumb_terminal_gets_only_text(open_repl):
    repl = open_repl(TERM="dumb")
    repl.send("def f():\r")
    repl.wait_for_typed("... ")
    repl.press("    return 1 / 0\r\r")
    assert repl.enter("f()").endswith("ZeroDivisionError: division by zero")
    repl.send("half a line")
    repl.wait_for_typed("line")
    repl.wait_until_reading()
    repl.press("\x03")
    assert repl.enter("6 * 7") == "42"
    assert b"\x1b" not in repl.received
    repl.send("\x04")
    assert repl.exit_status() == 0


def test_unfinished_output_survives_the_prompt(repl):
    assert repl.enter("print('kept', end='')") == "kept"


def test_bytes_that_are_not_text_do_not_end_the_session(repl):
    repl.enter("x = 5")
    assert "not UTF-8" in "".join(repl.press(b"ab\xff"))
    assert repl.enter("x") == "5"
