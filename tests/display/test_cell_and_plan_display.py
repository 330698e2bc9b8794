"""The tree of a cell, the diagram of a plan, and what holds for every display."""

import os
import re
import subprocess
import sys

import gallery
import pytest
from reading import Page, page, text

import sporeling as ms
from sporeling import Parameter, nn, ops
from sporeling._display import words

HOSTILE = "<img src=x onerror=\"alert('&')\">\x1b[2J"


def test_a_tree_counts_each_parameter_once():
    net = nn.Cell()
    net.scale = Parameter(ops.ones(5), requires_grad=False)
    net.body = nn.SequentialCell(nn.Dense(3, 4), nn.ReLU())
    net.again, net.head = net.body, nn.Dense(3, 4, has_bias=False)
    net.head.weight = net.body[0].weight
    assert [re.sub(r" *input_ch.*", "", line) for line in text(net).splitlines()] == [
        "Cell: 21 parameters, 16 trained, 84 B",
        "├─ scale         (5,)             5  Float32, not trained",
        "├─ body          SequentialCell  16",
        "│  ├─ 0          Dense           16",
        "│  │  ├─ weight  (4, 3)          12  Float32",
        "│  │  └─ bias    (4,)             4  Float32",
        "│  └─ 1          ReLU             0",
        "├─ again         SequentialCell   0  the same as body",
        "└─ head          Dense            0",
        "   └─ weight     (4, 3)           0  the same as body.0.weight",
    ]
    assert "weight (4, 3) Float32 12 bias (4,) Float32 4" in page(net).text


def test_a_training_step_shows_weights_under_their_layers():
    net = nn.Dense(3, 4)
    shown = page(nn.TrainOneStepCell(net, nn.SGD(net.trainable_params()))).text
    assert "weight (4, 3) Float32 12" in shown
    assert shown.endswith("weights 2 tensors 2 counted above")


def test_like_layers_fold_and_a_long_tree_is_cut():
    alike = page(nn.SequentialCell([nn.Dense(4, 4) for _ in range(500)])).text
    assert f"0 … 499 500{words.TIMES}Dense 20 each" in alike and "10,000 parameters" in alike
    unlike = nn.SequentialCell([nn.Dense(n, n + 1) for n in range(1, 501)])
    assert text(unlike).endswith("and 452 more")
    assert len(unlike._repr_html_()) < 60_000


def test_a_deep_tree_keeps_its_total():
    net = nn.Dense(2, 2)
    for _ in range(100):
        net = nn.SequentialCell(net)
    first, *rows, last = text(net).splitlines()
    assert (first, len(rows)) == ("SequentialCell: 6 parameters, 24 B", 12)
    assert last == "display a child to see more of it"


def test_a_sharded_weight_shows_its_slice():
    net = gallery.Net()
    gallery.use_ranks(8)
    net(ops.ones((32, 64)))
    assert "weight (128, 64) Float32, a rank holds (32, 64)" in page(net).text


def test_a_subclass_keeps_its_own_picture():
    class Drawn(nn.Cell):
        def _repr_html_(self):
            return "mine"

    assert Drawn()._repr_mimebundle_() is None


def test_a_plan_shows_each_collective_in_order_with_its_bytes_and_line():
    plan = gallery.training_plan()
    shown, collectives = page(plan).text, plan.to_dict()["collectives"]
    drawn = re.findall(r"(All\w+|ReduceScatter) \(.*?(\d+) ranks ([\d.]+ \w+) (\S+)", shown)
    assert drawn == [
        (c["kind"], str(c["group_size"]), words.size(c["bytes"]), os.path.basename(c["source"]))
        for c in collectives
    ]
    chain = shown[shown.index("FORWARD") :]
    for collective in collectives:
        assert collective["reason"] in chain
        chain = chain.replace(collective["reason"], "", 1)
    assert re.findall(r"MatMul|ReLU|AllToAll|ReduceScatter|[A-Z]{6,}", chain)[:8] == [
        *("FORWARD", "MatMul", "AllToAll", "ReLU", "AllToAll", "MatMul", "ReduceScatter"),
        "BACKWARD",
    ]
    assert "ReLU.shard(((2, 4),))" in shown
    assert "return self.last(hidden)" in shown
    assert text(plan) == repr(plan)


def zigzag_plan(is_regular):
    gallery.use_ranks(4)
    by_rows, by_columns = ops.Tanh().shard(((4, 1),)), ops.Tanh().shard(((1, 4),))

    def zigzag(x):
        for _ in range(200):
            x = by_columns(by_rows(x if is_regular else x[4:]))
        return x

    return ms.explain(zigzag, ops.ones((1024, 8)))


def test_a_long_plan_folds_what_repeats():
    shown = page(zigzag_plan(is_regular=True)).text
    assert re.findall(rf"AllToAll\s*{words.TIMES.strip()}(\d+)", shown) == ["200", "199"]


def test_a_long_plan_stays_small_and_accounts_for_the_rest():
    plan = zigzag_plan(is_regular=False)
    shown = page(plan).text
    hidden = int(re.search(r"and (\d+) collectives sending", shown)[1])
    assert shown.count("AllToAll (") + hidden == len(plan.to_dict()["collectives"]) == 399
    assert len(plan._repr_html_()) < 120_000


def test_names_and_source_lines_are_escaped(tmp_path):
    net = type(HOSTILE, (nn.Cell,), {"extend_repr": lambda self: HOSTILE})()
    net.insert_param_to_cell(HOSTILE, Parameter(ops.ones(2), HOSTILE))
    net.insert_child_to_cell(f"{HOSTILE}!", nn.ReLU())
    source = tmp_path / "<img src=y>.py"
    source.write_text(f"net.construct = lambda x: getattr(net, name)(x).sum()  # {HOSTILE}")
    exec(compile(source.read_text(), source, "exec"), {"net": net, "name": f"{HOSTILE}!"})
    gallery.use_ranks(2)
    for subject in (getattr(net, HOSTILE), net, ms.explain(net, ops.ones((4, 4)))):
        shown = page(subject)
        assert HOSTILE.replace("\x1b", "\\x1b") in shown.text
        assert "\x1b" not in text(subject)
        assert all(a["src"].startswith("data:") for tag, a in shown.elements if tag == "img")
        assert not any("onerror" in attributes for _, attributes in shown.elements)


@pytest.fixture(scope="module")
def pictures():
    return gallery.pictures()


def test_every_display_is_static_small_and_leaves_text_the_colour_of_the_page(pictures):
    for html in pictures.values():
        assert len(html) < 40_000
        for tag, attributes in Page(html).elements:
            assert tag in {"div", "span", "img"}
            assert set(attributes) <= {"style", "class", "title", "src", "alt"}
            assert attributes.get("src", "data:image/").startswith("data:image/")
            assert not re.search(r"(^|;)color:|url\(", attributes.get("style", ""))


def test_drawing_loads_on_first_use_and_needs_no_ipython():
    program = (
        "import sys, sporeling as ms; x = ms.ops.ones(3); ms.nn.Dense(1, 1)\n"
        "assert not any(name.startswith('sporeling._display.') for name in sys.modules)\n"
        "assert x._repr_mimebundle_()['text/html'] and 'IPython' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_terminal_keeps_plain_reprs():
    program = (
        "from sporeling._cli import shell\n"
        "shell.create(colour=False).run_cell('from sporeling import nn; nn.Dense(2, 3)')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == repr(nn.Dense(2, 3))
