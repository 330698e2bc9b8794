"""Primitives as objects: attributes, placement, strategies, copies, names and help."""

import copy
import inspect
import pickle
import sys

import numpy as np
import pytest
from operator_harness import ROW_NAMED, assert_matches

import sporeling as ms
from sporeling import Tensor, nn, ops
from sporeling.ops import functional as F
from sporeling.ops import operations as P
from sporeling.ops.operations import array_ops, math_ops, nn_ops


class Apply(nn.Cell):
    def __init__(self, primitive):
        super().__init__()
        self.primitive = primitive

    def construct(self, *inputs):
        return self.primitive(*inputs)


def test_attributes_are_listed_and_printed():
    product = ops.MatMul(False, True).add_prim_attr("note", 3)
    assert product.attrs == {"transpose_a": False, "transpose_b": True, "note": 3}
    assert (product.name, product.transpose_b, product.note) == ("MatMul", True, 3)
    assert repr(product) == "Prim[MatMul]<transpose_a=False, transpose_b=True, note=3>"
    assert repr(ops.ReLU()) == "Prim[ReLU]"
    assert not hasattr(product.del_prim_attr("note"), "note")


@pytest.mark.parametrize("graph", [False, True])
def test_changed_attribute_takes_effect_on_the_next_call(graph):
    ms.set_context(mode=ms.GRAPH_MODE if graph else ms.PYNATIVE_MODE)
    net, x = Apply(ops.ReduceSum()), ops.ones((2, 3))
    assert net(x, ()).shape == ()
    net.primitive.add_prim_attr("keep_dims", True)
    assert net(x, ()).shape == (1, 1)
    net.primitive.skip_mode = True
    assert net(x, ()).shape == (2, 3)
    net.primitive.del_prim_attr("skip_mode").del_prim_attr("keep_dims")
    assert net(x, ()).shape == ()


def test_compiled_function_sees_a_change_to_a_primitive_that_it_closes_over():
    total, x = ops.ReduceSum(), ops.ones((2, 3))
    function = ms.jit(lambda x: total(x, 0))
    assert function(x).shape == (3,)
    total.add_prim_attr("keep_dims", True)
    assert function(x).shape == (1, 3)


def test_placement_decides_where_the_result_lives():
    x, relu = ops.ones(2), ops.ReLU()
    assert relu.set_device("Ascend") is relu and relu.primitive_target == "Ascend"
    assert relu(x).device.startswith("Ascend")
    assert relu(input=x).device.startswith("Ascend")
    assert relu.del_prim_attr("primitive_target")(x).device == "CPU"


def test_strategy_is_kept_until_it_is_cleared():
    product = ops.MatMul().shard(((2, 2), (2, 1)), ((4, 1),))
    assert (product.in_strategy, product.out_strategy) == (((2, 2), (2, 1)), ((4, 1),))
    assert "out_strategy" not in product.set_strategy(strategy=((1, 1), (1, 4))).attrs
    assert "in_strategy" not in product.shard(None).attrs


@pytest.mark.parametrize(
    ("primitive", "strategy", "shapes", "extra"),
    [
        (ops.Mul, ((2, 2), (2,)), [(4, 8), (8,)], ()),
        (ops.MatMul, ((1, 4), (4, 1)), [(4, 8), (8, 2)], ()),
        (ops.BatchMatMul, ((2, 1, 2), (2, 2, 1)), [(2, 3, 4), (2, 4, 5)], ()),
        (ops.BiasAdd, ((2, 2), (2,)), [(4, 8), (8,)], ()),
        (ops.ReduceMean, ((2, 2),), [(4, 8)], ()),
        (ops.ReduceMax, ((1, 4),), [(4, 8)], (1,)),
        (ops.Softmax, ((4, 1),), [(4, 8)], ()),
        (ops.Transpose, ((2, 2),), [(4, 8)], ((1, 0),)),
        (ops.StridedSlice, ((1, 4),), [(4, 8)], ((0, 0), (2, 8), (1, 1))),
    ],
)
def test_strategy_changes_neither_value_nor_gradient(primitive, strategy, shapes, extra, rng):
    inputs = [Tensor(rng.normal(size=shape)) for shape in shapes]
    operator = primitive().shard(strategy)

    def run(*inputs):
        return ms.value_and_grad(lambda *x: operator(*x, *extra).sin(), 0)(*inputs)

    expected = run(*inputs)
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    assert_matches(ms.jit(run)(*inputs), expected)


@pytest.mark.parametrize("strategy", [((3, 1),), ((0, 1),), ((-2, 1),), ((2,),), ((2, 1), (2, 1))])
def test_strategy_that_does_not_fit_is_refused_at_compile_time(strategy):
    relu = ops.ReLU().shard(strategy)
    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=4, full_batch=True)
    with pytest.raises(RuntimeError, match="ReLU"):
        ms.jit(lambda x: relu(x))(ops.ones((4, 8)))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda p: p.shard([(1, 1)]), TypeError, "in_strategy"),
        (lambda p: p.shard((1, 1)), TypeError, "in_strategy"),
        (lambda p: p.shard(((1.0, 1),)), TypeError, "in_strategy"),
        (lambda p: p.shard(((1, 1),), [[1]]), TypeError, "out_strategy"),
        (lambda p: p.shard(None, ((1,),)), ValueError, "in_strategy"),
        (lambda p: p.set_device("TPU"), RuntimeError, "TPU"),
        (lambda p: p.add_prim_attr("keep_dims", 1), TypeError, "keep_dims"),
    ],
)
def test_refused_change_leaves_the_primitive_as_it_was(change, error, message):
    mean = ops.ReduceMean()
    with pytest.raises(error, match=message):
        change(mean)
    assert mean.attrs == {"keep_dims": False}
    assert mean(ops.ones((2, 3)), 0).shape == (3,)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ops.ReLU(Tensor(1)), "second call"),
        (lambda: ops.MatMul(transpose_c=True), "transpose_c"),
        (lambda: ops.Softmax(0, axis=1), "axis"),
        (ops.BroadcastTo, "shape"),
    ],
)
def test_bad_construction_is_a_type_error(make, message):
    with pytest.raises(TypeError, match=message):
        make()


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_copy_behaves_alike_and_changes_apart(duplicate):
    original = ops.Argmax(0, ms.int64).set_device("Ascend").shard(((1, 2),))
    twin = duplicate(original)
    assert twin._fingerprint() == original._fingerprint()
    result = twin(ops.ones((2, 4)))
    assert (result.shape, result.dtype, result.device[:6]) == ((4,), ms.int64, "Ascend")
    twin.add_prim_attr("axis", 1)
    assert original(ops.ones((2, 4))).shape == (4,)
    assert len({twin._fingerprint(), original._fingerprint()}) == 2


def test_subclass_inherits_the_operator():
    class RowSums(ops.ReduceSum):
        def __init__(self):
            super().__init__(keep_dims=True)

        def __call__(self, x):
            return super().__call__(x, 1)

    assert RowSums()(ops.ones((2, 3))).tolist() == [[3], [3]]


def test_primitive_call_enters_no_python_frame():
    multiply, x, entered = ops.Mul(), ops.ones(2), []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        multiply(x, x)
    finally:
        sys.setprofile(None)
    assert entered == []


def test_a_name_is_one_object_under_every_path_and_spelling():
    assert ops.TensorAdd is P.Add is math_ops.Add
    assert ops.GatherV2 is P.Gather is array_ops.Gather
    assert (ops.Pack, ops.Unpack, ops.Gelu) == (P.Stack, P.Unstack, nn_ops.GeLU)
    assert (ops.reshape, ops.grad) == (F.reshape, ms.grad)


def test_help_shows_mindspores_signatures():
    def names(target):
        return list(inspect.signature(target).parameters)

    assert names(ops.MatMul) == ["transpose_a", "transpose_b"]
    assert names(ops.MatMul()) == ["input", "mat2"]
    assert names(ops.pow) == ["input", "exponent"]
    assert inspect.signature(ops.Softmax).parameters["axis"].default == -1
    assert_matches(ops.pow(exponent=2, input=Tensor([3])), np.int64([9]))
    assert [name for name, row in ROW_NAMED.items() if not row.body.__doc__] == []
