"""Primitives that users define, with and without code that runs."""

import numpy as np
import pytest

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.ops._grad.grad_base import bprop_getters
from sporeling.ops.primitive import PrimitiveWithCheck, PrimitiveWithInfer, prim_attr_register
from sporeling.ops.vm_impl_registry import vm_impl_registry


class Spread(PrimitiveWithInfer):
    @prim_attr_register
    def __init__(self):
        pass

    def infer_shape(self, x, dout):
        return x

    def infer_dtype(self, x, dout):
        return x


class Pool(PrimitiveWithInfer):
    """Gives `width` numbers for each row, and a count."""

    @prim_attr_register
    def __init__(self, width=2):
        self.init_prim_io_names(["x"], ["y", "count"])

    def __call__(self, x):
        raise NotImplementedError

    def infer_shape(self, x):
        return [x[0], self.width], []

    def infer_dtype(self, x):
        return x, ms.int32

    def get_bprop(self):
        return lambda x, out, dout: (Spread()(x, dout[0]),)


class Scale(PrimitiveWithCheck):
    @prim_attr_register
    def __init__(self, factor):
        pass

    def __call__(self, x):
        return x * self.factor

    def check_shape(self, x):
        if not x:
            raise ValueError("Scale needs an axis")


class Cube(PrimitiveWithCheck):
    @prim_attr_register
    def __init__(self):
        pass


@bprop_getters.register(Scale)
def straight_through(self):
    return lambda x, out, dout: (dout,)


@vm_impl_registry.register(Cube)
def cube_in_numpy(self):
    return lambda x: x.asnumpy() ** 3


class Net(nn.Cell):
    def __init__(self, last):
        super().__init__()
        self.weight, self.last = Parameter(ops.ones((4, 12))), last

    def construct(self, x):
        return self.last(x @ self.weight)


def shard_over(ranks):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=ranks, full_batch=True
    )


def shapes(plan, name):
    return [op["output_shapes"] for op in plan.to_dict()["operators"] if op["name"] == name]


def test_arguments_become_attributes():
    pool = Pool(width=3)
    assert (pool.name, pool.width, pool.attrs["width"]) == ("Pool", 3, 3)


def test_without_a_kernel_it_is_explained_and_differentiated_but_does_not_run(mode):
    net, x = Net(Pool(3)), ops.ones((8, 4))
    plan = ms.explain(ms.value_and_grad(net, None, net.weight), x)
    assert shapes(plan, "Pool") == [[(8, 3), ()]] and shapes(plan, "Spread") == [[(8, 12)]]
    with pytest.raises(RuntimeError, match=r"'Pool'.*no kernel"):
        mode(net)(x)


@pytest.mark.parametrize("strategy", [None, ((4, 1),), ((1, 4),)])
def test_it_runs_whole_on_every_rank(strategy):
    shard_over(4)
    net, x = Net(Pool(3).shard(strategy)), ops.ones((8, 4))
    assert shapes(ms.explain(ms.value_and_grad(net, None, net.weight), x), "Pool") == [[(8, 3), ()]]
    with pytest.raises(RuntimeError, match=r"'Pool'.*no kernel"):
        net(x)


@pytest.mark.parametrize("strategy", [((2, 2),), ((2, 1),), ((4,),)])
def test_any_other_strategy_is_refused(strategy):
    shard_over(4)
    with pytest.raises(RuntimeError, match="strategy"):
        Net(Pool().shard(strategy)).compile(ops.ones((8, 4)))


@pytest.mark.parametrize("ranks", [0, 4])
def test_its_own_code_runs_and_its_own_gradient_counts(mode, ranks):
    if ranks:
        shard_over(ranks)
    scale, x = Scale(3.0).shard(((4,),)), Tensor([1.0, 2.0, 3.0, 4.0])
    step = mode(ms.value_and_grad(lambda x: scale(x) * x))
    for factor in 3.0, 5.0:
        scale.factor = factor
        value, slope = step(x)
        np.testing.assert_allclose(value.asnumpy(), factor * x.asnumpy() ** 2)
        np.testing.assert_allclose(slope.asnumpy(), (factor + 1) * x.asnumpy())
    with pytest.raises(ValueError, match="needs an axis"):
        step(Tensor(1.0))


def test_a_numpy_kernel_runs_unless_the_step_is_sharded(mode, capfd):
    net, x = Net(Cube()), ops.ones((8, 4))
    assert (mode(net)(x).asnumpy() == 64).all()
    with pytest.raises(RuntimeError, match=r"'Cube'.*no gradient"):
        mode(ms.grad(net))(x)
    shard_over(4)
    assert shapes(ms.explain(net, x), "Cube") == [[(8, 12)]]
    assert "'Cube' has no kernel in this sharded step" in capfd.readouterr().err
    with pytest.raises(RuntimeError, match=r"'Cube'.*no kernel"):
        net(x)


def test_its_code_can_write_to_an_argument_of_a_sharded_step():
    class Bump(Cube):
        def __call__(self, x):
            return ops.assign_add(x, 1)

    shard_over(4)
    x = ops.ones((8, 4))
    y = ms.jit(Bump())(x)
    assert type(y) is Tensor and x.tolist() == y.tolist() == [[2] * 4] * 8


@pytest.mark.parametrize("shape", [[-1], [2.5], None, [2**62, 2**62]])
def test_a_bad_declaration_is_named(shape):
    class Odd(Spread):
        def infer_shape(self, x, dout):
            return shape

    with pytest.raises((ValueError, MemoryError), match="'Odd'"):
        ms.explain(Odd(), Tensor(1.0), Tensor(1.0))


def test_a_built_in_gradient_cannot_be_replaced():
    for primitive in ops.Mul, "Mul":
        with pytest.raises(NotImplementedError, match="bprop"):
            bprop_getters.register(primitive)

    class Bare(ops.Primitive):
        __init__, get_bprop = Spread.__init__, Pool.get_bprop

    with pytest.raises(NotImplementedError, match="PrimitiveWithInfer"):
        Bare()
