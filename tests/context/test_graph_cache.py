"""A compiled function replays when it may, and never when what it read has changed."""

import gc
import weakref
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.common.api import _cell_graph_executor, _executor

FACTOR = 2.0


class Counter:
    """Counts traces. It has no `__dict__`, so the cache takes no notice of it."""

    __slots__ = ("count",)

    def __init__(self):
        self.count = 0


class Formula(nn.Cell):
    """Computes `formula(self, x)`, which reads the given attributes."""

    def __init__(self, formula, **attributes):
        super().__init__()
        self.formula, self.traces = formula, Counter()
        for name, value in attributes.items():
            setattr(self, name, value)

    def construct(self, x):
        self.traces.count += 1
        return self.formula(self, x)


class Opaque:
    """Hides a cell from everything but a call."""

    __slots__ = ("cell",)

    def __init__(self, cell):
        self.cell = cell


def by_context(cell):
    ms.set_context(mode=ms.GRAPH_MODE)
    return cell


def by_closure(cell):
    return ms.jit(lambda x: cell(x))


def by_hidden_reference(cell):
    holder = Opaque(cell)
    return ms.jit(lambda x: holder.cell(x))


def by_argument(cell):
    compiled = ms.jit(lambda net, x: net(x))
    return lambda x: compiled(cell, x)


def by_parent(cell):
    return ms.jit(nn.SequentialCell(nn.SequentialCell(cell)))


@pytest.fixture(
    params=[ms.jit, by_context, by_closure, by_hidden_reference, by_argument, by_parent]
)
def compiled(request):
    return request.param


def one():
    return Tensor(1.0)


# Each formula gives 2 for an input of 1, and 3 after its change.
CHANGES = {
    "number": (lambda c, x: x * c.k, lambda: 2.0, lambda c: setattr(c, "k", 3.0)),
    "tensor": (lambda c, x: x * c.k, lambda: Tensor(2.0), lambda c: setattr(c, "k", Tensor(3.0))),
    "parameter": (
        lambda c, x: x * c.k,
        lambda: Parameter(2.0),
        lambda c: setattr(c, "k", Parameter(3.0)),
    ),
    "parameter shape": (
        lambda c, x: (x * c.k).sum(),
        lambda: Parameter(Tensor([1.0, 1.0])),
        lambda c: c.k.set_data(Tensor([1.0, 1.0, 1.0])),
    ),
    "training": (lambda c, x: x * (2 + c.training), lambda: None, lambda c: c.set_train()),
    "list": (lambda c, x: x * sum(c.k), lambda: [2.0], lambda c: c.k.append(1.0)),
    "nested": (lambda c, x: x * c.k[0]["a"], lambda: ({"a": 2},), lambda c: c.k[0].update(a=3)),
    "array": (lambda c, x: x * Tensor(c.k).sum(), lambda: np.full(1, 2.0), lambda c: c.k.fill(3)),
    "config": (
        lambda c, x: x * c.k.scale,
        lambda: SimpleNamespace(scale=2),
        lambda c: setattr(c.k, "scale", 3),
    ),
    "child": (
        lambda c, x: c.k(-x) + 3,
        lambda: nn.Identity(),
        lambda c: setattr(c, "k", nn.ReLU()),
    ),
    "appended child": (
        lambda c, x: c.k(-x) + 3,
        lambda: nn.SequentialCell(nn.Identity()),
        lambda c: c.k.append(nn.ReLU()),
    ),
    "primitive": (
        lambda c, x: x * (2 + c.k(x.reshape(1)).ndim),
        lambda: ops.ReduceSum(),
        lambda c: c.k.add_prim_attr("keep_dims", True),
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_attribute_is_seen(change, compiled):
    formula, make, apply_change = CHANGES[change]
    cell = Formula(formula, k=make())
    call = compiled(cell)
    assert [float(call(one())) for _ in range(3)] == [2, 2, 2]
    assert cell.traces.count == 1
    apply_change(cell)
    assert [float(call(one())) for _ in range(3)] == [3, 3, 3]
    assert cell.traces.count == 2


def test_new_values_and_unrelated_changes_replay(compiled):
    cell = Formula(lambda c, x: x * c.w + c.t, w=Parameter(2.0), t=Tensor([0.0]))
    call = compiled(cell)
    call(one())
    cell.w.set_data(Tensor(5.0))
    cell.t[0] = 1.0
    nn.Dense(2, 2).set_train()
    assert float(call(Tensor(2.0))) == 11
    assert cell.traces.count == 1


def test_going_back_to_an_earlier_state_replays(compiled):
    cell = Formula(lambda c, x: x * (2 + c.training))
    call = compiled(cell)
    for training in [True, False] * 20:
        cell.set_train(training)
        assert float(call(one())) == 2 + training
    assert cell.traces.count == 2


def test_rebound_variables_are_seen(monkeypatch):
    offset, net = 0.0, nn.Identity()
    function = ms.jit(lambda x: net(-x) + offset + FACTOR)
    assert float(function(one())) == 1
    offset = 10.0
    assert float(function(one())) == 11
    net = nn.ReLU()
    assert float(function(one())) == 12
    monkeypatch.setitem(globals(), "FACTOR", 5.0)
    assert float(function(one())) == 15


def test_other_arguments_count_by_type_and_value():
    function = ms.jit(lambda x, k: x * k)
    x = Tensor([1], ms.int32)
    assert [function(x, k).dtype for k in (1, 1.0, 1)] == [ms.int32, ms.float32, ms.int32]
    assert [float(1 / function(one(), k)) for k in (0.0, -0.0, 2)] == [np.inf, -np.inf, 0.5]
    from_array, array = ms.jit(lambda array: Tensor(array) * 2), np.ones(1)
    assert float(from_array(array)) == 2
    array += 1
    assert float(from_array(array)) == 4


def test_nested_arguments_and_results():
    Pair, traces = namedtuple("Pair", "left right"), Counter()

    @ms.jit
    def function(pair, more, *, scale):
        traces.count += 1
        return {"pair": Pair(pair.right, pair.left), "rest": [more["a"][0] * scale, None, "text"]}

    for value in 1.0, 2.0:
        result = function(Pair(Tensor(value), 7), {"a": [Tensor(value)]}, scale=Tensor(3.0))
        assert (result["pair"].left, float(result["pair"].right)) == (7, value)
        assert (float(result["rest"][0]), result["rest"][1:]) == (3 * value, [None, "text"])
    assert traces.count == 1


def test_argument_that_always_changes_runs_eagerly_with_one_note(capfd):
    function = ms.jit(lambda x, k: x * k)
    assert [float(function(one(), k)) for k in range(100)] == list(range(100))
    assert capfd.readouterr().err.count("changes on every call") == 1


def test_attribute_that_construct_counts_in_keeps_its_eager_meaning(compiled):
    def formula(cell, x):
        cell.k += 1
        return x * cell.k

    call = compiled(Formula(formula, k=0))
    assert [float(call(one())) for _ in range(25)] == list(range(1, 26))


def test_tensor_that_construct_stores_keeps_its_eager_meaning(compiled, capfd):
    def formula(cell, x):
        cell.calls += 1
        cell.log.append(cell.calls)
        cell.total = cell.total + x
        return cell.total

    cell = Formula(formula, calls=0, log=[], total=Tensor(0.0))
    call = compiled(cell)
    assert [float(call(one())) for _ in range(3)] == [1, 2, 3]
    assert cell.log == [1, 2, 3]
    notes = capfd.readouterr().err
    assert notes.count("runs eagerly") == 1 and "test_graph_cache.py:" in notes


def test_falling_back_in_a_counting_cell_is_noted_once(compiled, capfd):
    def formula(cell, x):
        cell.k += 1
        return Tensor(x.asnumpy() * cell.k)

    call = compiled(Formula(formula, k=0))
    assert [float(call(one())) for _ in range(5)] == [1, 2, 3, 4, 5]
    assert capfd.readouterr().err.count("runs eagerly") == 1


def test_abandoned_trace_neither_writes_nor_draws(compiled):
    def formula(cell, x):
        ops.assign_add(cell.w, x)
        return cell.hooked(ops.standard_normal((2,))) + cell.w

    def run(wrap):
        ms.set_seed(1)
        cell = Formula(formula, w=Parameter(0.0), hooked=nn.Identity())
        cell.hooked.register_forward_hook(lambda *_: None)
        call = wrap(cell)
        return [call(one()).asnumpy().tolist() for _ in range(2)], float(cell.w)

    assert run(lambda cell: cell) == run(compiled)


def test_appending_happens_only_while_tracing_and_says_so(capfd):
    log = []

    @ms.jit
    def function(x):
        log.append("traced")
        return x + 1

    assert [float(function(Tensor(x))) for x in (1.0, 2.0, 3.0)] == [2, 3, 4]
    assert log == ["traced"]
    assert capfd.readouterr().err.count("only while it is traced") == 1


def test_writing_one_entry_does_not_hide_the_others():
    state = SimpleNamespace(traces=0, scale=2)

    @ms.jit
    def function(x):
        state.traces += 1
        return x * state.scale

    for state.scale in 2, 2, 3, 3, 2:
        assert float(function(one())) == state.scale
    assert state.traces == 2


def test_object_result_is_never_replayed():
    function = ms.jit(lambda x: SimpleNamespace(value=x + 1))
    assert [float(function(Tensor(x)).value) for x in (1.0, 2.0)] == [2, 3]


@pytest.mark.parametrize("decorate", [ms.jit, ms.ms_function, ms.jit(jit_level="O1")])
def test_methods_compile_for_each_instance(decorate):
    class Scale(nn.Cell):
        def __init__(self, k):
            super().__init__()
            self.k = k

        @decorate
        def construct(self, x):
            return x * self.k

    class Plain:
        def __init__(self, k):
            self.k = k

        @decorate
        def __call__(self, x):
            return x * self.k

    for kind in Scale, Plain:
        a, b = kind(2), kind(3)
        assert [float(f(one())) for f in (a, b, a)] == [2, 3, 2]
        a.k = 4
        assert float(a(one())) == 4


def test_compiled_cell_still_acts_as_a_cell():
    net = nn.SequentialCell(ms.jit(nn.Dense(1, 1, "ones", "ones")))
    assert [p.name for p in net.trainable_params()] == ["0.weight", "0.bias"]
    assert net.set_train()[0].training
    assert float(net(Tensor([[2.0]]))) == 3


def test_a_cell_is_freed_with_its_graphs():
    ms.set_context(mode=ms.GRAPH_MODE)
    net = nn.Dense(2, 2)
    net(ops.ones((1, 2)))
    weight = weakref.ref(net.weight)
    del net
    gc.collect()
    assert weight() is None


def test_failed_trace_leaves_the_cache_usable(compiled):
    call = compiled(nn.Dense(2, 1, "ones", "zeros"))
    with pytest.raises(ValueError, match="MatMul"):
        call(ops.ones((1, 3)))
    assert float(call(ops.ones((1, 2)))) == 2


def training_step():
    net = nn.SequentialCell(nn.Dense(2, 1, "ones", "zeros"))
    optimizer = nn.SGD(net.trainable_params())
    return nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), optimizer)


def test_compile_and_explain_run_nothing():
    step, inputs = training_step(), (ops.ones((4, 2)), ops.ones((4, 1)))
    plan = ms.explain(step, *inputs)
    assert plan.to_dict()["collectives"] == []
    assert str(plan) == repr(plan) != ""
    assert _executor is _cell_graph_executor
    assert [_executor.compile(step, *inputs, phase="train") for _ in range(2)] == [
        ("train", True),
        ("train", False),
    ]
    assert step.weights[0].asnumpy().tolist() == [[1, 1]]
    assert int(step.optimizer.global_step) == 0


@pytest.mark.parametrize(
    "with_class, scope",
    [
        (True, "Default/network-WithLossCell/_backbone-SequentialCell/0-Dense"),
        (False, "Default/network/_backbone/0"),
    ],
)
def test_save_graphs_writes_each_stage_with_scopes(with_class, scope, tmp_path):
    folder = tmp_path / "new folder"
    ms.set_context(mode=ms.GRAPH_MODE, save_graphs=True, save_graphs_path=folder)
    ms.set_context(reserve_class_name_in_scope=with_class)
    step = training_step()
    step(ops.ones((4, 2)), ops.ones((4, 1)))
    files = sorted(folder.iterdir())
    assert len(files) > 1 and {file.suffix for file in files} == {".ir"}
    assert scope in files[0].read_text()
    step(ops.ones((4, 2)), ops.ones((4, 1)))
    assert sorted(folder.iterdir()) == files


def test_sharded_cell_compiles_in_pynative_mode_and_refuses_hooks():
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=2, full_batch=True)
    dense = nn.Dense(4, 6, "ones", has_bias=False)
    dense.matmul.shard(((1, 1), (2, 1)))
    assert dense(ops.ones((2, 4))).asnumpy().tolist() == [[4] * 6] * 2
    assert dense.parameter_layout_dict["weight"] == ([2], [0, -1], [3, 4], 0, True, "")
    dense.register_forward_hook(print)
    with pytest.raises(RuntimeError, match=r"(?s)hook.*test_graph_cache.py:\d+"):
        dense(ops.ones((2, 4)))
