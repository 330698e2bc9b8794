"""Each example teaches what it says, and so do the edits that its comments suggest."""

import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "web-playground/page/examples"

# An example, an edit to it, and what it then shows.
CASES = [
    ("welcome", None, r"step 30: loss 0\.0.*cut 4 . 1 over 8 ranks.*Plan for 8"),
    ("tensors", None, r"row sums \[ 6\. 15\.\].*\[ 0\.0+e\+00,  5\.0.*shape=\[32, 96\]"),
    ("gradients", None, r"its slope: 12\.0.*slope's slope: 12\.0.*y = 3\.00x -1\.00"),
    ("placement", None, r"Ascend \(simulated\) → CPU: 1 copy, 8,192 bytes.*MoveTo"),
    ("placement", ('set_device("CPU")', 'set_device("Ascend")'), r"\A(?!.*bytes).*on Ascend"),
    ("graph", None, r"\A(?!.*Exp)eager: loss ([\d.]+),.*graph: loss \1,"),
    # A rank holds 8 by 32 float32 numbers, which is 1 KiB, and keeps a quarter of them.
    ("redistribution", None, r"AllToAll +forward +4 +768 B"),
    ("redistribution", ("((1, 4),)", "((4, 1),)"), r"0 collectives"),
    ("redistribution", ("((1, 4),)", "((1, 1),)"), r"AllGather +forward +4 +3\.0 KiB"),
    ("redistribution", ("((1, 4),)", "((2, 2),)"), r"AllToAll +forward +2 +512 B"),
    ("hybrid", None, r"one device: ([^\n]+)\nlosses on 8 ranks: +\1\n.*cut 1 . 4"),
    ("hybrid", ("= 2, 4", "= 8, 1"), r"one device: ([^\n]+)\nlosses on 8 ranks: +\1\n"),
    ("hybrid", ("= 2, 4", "= 1, 8"), r"one device: ([^\n]+)\nlosses on 8 ranks: +\1\n"),
    ("dump", None, r"Tanh: 0 NaN.*the first NaN comes from Log"),
    ("dump", ("ops.tanh", "ops.sigmoid"), r"all is well"),
    ("classifier", None, r"accuracy on new points: (9[7-9]|100).*step 1280/1280"),
]


@pytest.mark.parametrize(("name", "edit", "expected"), CASES)
def test_example(console, name, edit, expected):
    source = (EXAMPLES / f"{name}.py").read_text()
    if edit:
        assert source.count(edit[0]) == 1
        source = source.replace(*edit)
    shown = console.run(source) + "\n".join(p["text"] for p in console.shown["pictures"])
    assert re.search(expected, shown, re.DOTALL), shown
    assert "runs eagerly" not in console.shown["stderr"]


def test_no_example_is_left_out():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == {case[0] for case in CASES}
