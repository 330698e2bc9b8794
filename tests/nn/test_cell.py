"""How cells name, list, print, copy and wrap what they hold."""

import copy
import pickle
from collections import OrderedDict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sporeling as ms
from sporeling import Parameter, Tensor, nn


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.head = nn.SequentialCell(nn.Dense(2, 3), nn.ReLU(), nn.Dense(3, 1, has_bias=False))
        self.scale = Parameter(Tensor([1.0, 2.0]), name="given")
        self.shift = Parameter(Tensor([0.5, 0.5]), requires_grad=False)

    def construct(self, x):
        return self.head(x * self.scale + self.shift)


class Holder(nn.Cell):
    def __init__(self, auto_prefix=True, **attributes):
        super().__init__(auto_prefix)
        for name, value in attributes.items():
            setattr(self, name, value)


HEAD = ["head.0.weight", "head.0.bias", "head.2.weight"]
X = np.array([[1.0, -2.0], [0.5, 3.0]], np.float32)


def names(cell):
    return [parameter.name for parameter in cell.get_parameters()]


def test_own_parameters_come_first_and_keep_their_names():
    block = Block()
    assert names(block) == list(block.parameters_dict()) == ["given", "shift", *HEAD]
    assert [path for path, _ in block.parameters_and_names()] == ["scale", "shift", *HEAD]
    assert [p.name for p in block.trainable_params()] == ["given", *HEAD]
    assert [p.name for p in block.trainable_params(recurse=False)] == ["given"]
    assert [p.name for p in block.untrainable_params()] == ["shift"]


def test_a_parent_renames_to_attribute_paths():
    assert names(Holder(n=Block())) == [f"n.{name}" for name in ["scale", "shift", *HEAD]]
    assert names(Holder(auto_prefix=False, n=Block())) == ["given", "shift", *HEAD]


def test_training_wrappers_keep_names():
    block = Block()
    optimizer = nn.Momentum(block.trainable_params(), 0.1, 0.9)
    step = nn.TrainOneStepCell(nn.WithLossCell(block, nn.MSELoss()), optimizer)
    assert names(block) == ["given", "shift", *HEAD]
    assert {"given", "shift", "moments.given", "moments.head.0.bias"} < set(names(step))


def test_shared_members_appear_once():
    dense = nn.Dense(1, 1)
    holder = Holder(a=dense, b=dense)
    assert len(holder.trainable_params()) == 2
    assert list(holder.cells()) == [dense]


def test_only_registering_containers_count():
    pair = ms.ParameterTuple([Parameter(1.0), Parameter(2.0, name="b")])
    holder = Holder(plain=[nn.Dense(1, 1)], pair=pair, layers=nn.CellList([nn.Dense(1, 1)]))
    assert names(holder) == ["Parameter$1", "b", "layers.0.weight", "layers.0.bias"]


def test_cells_and_names():
    paths = [path for path, _ in Block().cells_and_names()]
    assert paths == ["", "head", "head.0", "head.1", "head.2"]


def test_set_train_reaches_every_cell():
    block = Block()
    assert not block.training
    assert block.set_train() is block
    assert all(cell.training for _, cell in block.cells_and_names())
    assert not block.set_train(False).head[0].training


def test_assigning_a_tensor_writes_into_the_parameter():
    block = Block()
    scale = block.scale
    block.scale = Tensor([3.0, 4.0])
    assert block.scale is scale
    assert scale.asnumpy().tolist() == [3.0, 4.0]


def test_members_can_be_removed_but_not_overwritten():
    block = Block()
    for name in "scale", "head":
        with pytest.raises(TypeError, match=name):
            setattr(block, name, 3)
    block.head = None
    del block.scale
    assert names(block) == ["shift"]


def test_repr():
    assert repr(Block()).splitlines() == [
        "Block(",
        "  (head): SequentialCell(",
        "    (0): Dense(input_channels=2, output_channels=3, has_bias=True)",
        "    (1): ReLU()",
        "    (2): Dense(input_channels=3, output_channels=1)",
        "  )",
        ")",
    ]


def test_forgotten_init_is_named(mode):
    class Forgetful(nn.Cell):
        def __init__(self, child=None):
            self.child = child

        def construct(self, x):
            return x

    with pytest.raises(AttributeError, match=r"Forgetful.*super\(\).__init__"):
        Forgetful(nn.ReLU())
    with pytest.raises(AttributeError, match=r"Forgetful.*super\(\).__init__"):
        mode(Forgetful())(Tensor(1.0))


def test_missing_construct_is_named(mode):
    with pytest.raises(AttributeError, match="construct"):
        mode(Holder())(Tensor(1.0))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))])
@pytest.mark.parametrize("context_mode", [ms.PYNATIVE_MODE, ms.GRAPH_MODE])
def test_copies_are_equal_and_separate(duplicate, context_mode):
    ms.set_context(mode=context_mode)
    block = Block()
    expected = block(Tensor(X)).asnumpy()
    twin = duplicate(block)
    block.head[2].weight.set_data(ms.ops.zeros((1, 3)))
    assert_array_equal(twin(Tensor(X)).asnumpy(), expected)
    assert names(twin) == names(block)
    assert twin.trainable_params()[0] is twin.scale


def test_sequential_cell_is_a_sequence(mode):
    net = nn.SequentialCell(OrderedDict(first=nn.Dense(2, 2, "ones", "zeros"), act=nn.ReLU()))
    net.append(nn.Dense(2, 1, "ones", "ones"))
    assert names(net) == ["first.weight", "first.bias", "2.weight", "2.bias"]
    assert len(net) == 3 and net[0] is net.first and net[-1] is list(net)[2]
    assert mode(net)(Tensor(X)).asnumpy().tolist() == [[1.0], [8.0]]
    assert mode(net[:1])(Tensor(X)).asnumpy().tolist() == [[-1.0, -1.0], [3.5, 3.5]]
    net[1] = nn.Identity()
    assert mode(net)(Tensor(X)).asnumpy().tolist() == [[-1.0], [8.0]]
    with pytest.raises(IndexError, match="3"):
        net[3]
    with pytest.raises(TypeError, match="Cell"):
        nn.SequentialCell(1)


def test_cell_list_keeps_names_in_step_with_positions():
    holder = Holder(layers=nn.CellList())
    a, b, c = (nn.Dense(1, 1, has_bias=False) for _ in range(3))
    holder.layers.append(a)
    holder.layers += [b]
    holder.layers.insert(0, c)
    assert list(holder.layers) == [c, a, b]
    assert names(holder) == ["layers.0.weight", "layers.1.weight", "layers.2.weight"]
    del holder.layers[1]
    assert list(holder.layers) == [c, b]
    assert b.weight.name == "layers.1.weight"


def test_containers_follow_children_that_come_and_go_by_name():
    first, second = nn.ReLU(), nn.Tanh()
    cells = nn.CellList([first])
    cells.insert_child_to_cell("second", second)
    assert list(cells) == [first, second]
    net = nn.SequentialCell(OrderedDict(first=first, second=second))
    del net.second
    assert list(net) == [first] and net(Tensor(3.0)).item() == 3


def test_appended_cell_takes_the_prefix_of_its_siblings():
    holder = Holder(layers=nn.CellList([nn.Dense(1, 1, has_bias=False)]))
    holder.layers.append(nn.Dense(1, 1, has_bias=False))
    assert names(holder) == ["layers.0.weight", "layers.1.weight"]


@pytest.mark.parametrize("is_frozen", [False, True])
def test_to_float_computes_in_half_and_keeps_the_weights(is_frozen, mode):
    block = Block()
    block.head[0].weight.requires_grad = not is_frozen
    expected = block(Tensor(X)).asnumpy()
    both = ms.value_and_grad(block.to_float(ms.float16), None, block.trainable_params())
    result, gradients = mode(both)(Tensor(X))
    assert result.dtype == ms.float16
    assert_allclose(result.asnumpy(), expected, atol=5e-3)
    assert {t.dtype for t in [*gradients, *block.get_parameters()]} == {ms.float32}
    with pytest.raises(ValueError, match="dst_type"):
        block.to_float(ms.int32)


@pytest.mark.parametrize(
    "make, count",
    [
        (lambda: nn.BiDense(2, 2, 3), 2),
        (lambda: nn.Conv2d(2, 3, 1, has_bias=True), 1),
        (lambda: ms.mint.nn.Conv2d(2, 3, 1), 1),
        (lambda: ms.mint.nn.ConvTranspose2d(2, 3, 1), 1),
        (lambda: ms.mint.nn.PReLU(), 1),
    ],
)
def test_frozen_layers_compute_in_half(make, count):
    layer, inputs = make(), [Tensor([[X, X]], ms.float32)] * count
    expected = layer(*inputs).asnumpy()
    for parameter in layer.get_parameters():
        parameter.requires_grad = False
    result = layer.to_float(ms.float16)(*inputs)
    assert result.dtype == ms.float16
    assert_allclose(result.asnumpy(), expected, atol=0.02)


def test_forward_hooks_run_on_every_call_until_removed(mode):
    relu, seen = nn.ReLU(), []
    net = mode(nn.SequentialCell(relu))
    assert float(net(Tensor(-2.0))) == 0
    handles = [
        relu.register_forward_pre_hook(lambda cell, inputs: -inputs[0]),
        relu.register_forward_hook(lambda cell, inputs, output: seen.append(float(output))),
        relu.register_forward_hook(lambda cell, inputs, output: output + inputs[0]),
    ]
    assert [float(net(Tensor(x))) for x in (-2.0, -3.0)] == [4, 6]
    for handle in handles:
        handle.remove()
    assert float(net(Tensor(-2.0))) == 0
    assert seen == [2, 3]


def test_backward_hooks_see_and_replace_gradients(mode):
    dense, seen = nn.Dense(1, 1, Tensor([[3.0]]), has_bias=False), []

    def hook(cell, of_inputs, of_outputs):
        seen.append((cell, float(of_inputs[0]), float(of_outputs[0])))
        return (of_inputs[0] * 10,)

    dense.register_backward_pre_hook(lambda cell, of_outputs: (of_outputs[0] * 2,))
    dense.register_backward_hook(hook)
    assert float(mode(ms.grad(lambda x: dense(x) * 5))(Tensor([[1.0]]))) == 300
    assert seen == [(dense, 30, 10)]


def test_backward_hook_in_the_old_style_runs_for_weights_alone(mode):
    dense, seen = nn.Dense(1, 1, Tensor([[3.0]]), has_bias=False), []

    def hook(cell_id, incoming, outgoing):
        seen.append((cell_id[:6], float(incoming[0]), float(outgoing[0])))

    dense.register_backward_hook(hook)
    assert float(mode(ms.grad(dense, None, dense.weight))(Tensor([[2.0]]))) == 2
    assert seen == [("Dense(", 1, 3)]


def test_a_cell_may_have_any_other_base_and_its_own_call():
    class Named(nn.Cell, dict):
        def __call__(self, *args, **kwargs):
            return super().__call__(*args, **kwargs) + 1

        def construct(self, x, *, times=1):
            return x * times

    cell = Named()
    cell["key"] = "value"
    assert cell(ms.Tensor([2.0]), times=3).tolist() == [7.0] and cell["key"] == "value"


def test_a_cell_that_calls_itself_for_ever_raises():
    class Endless(nn.Cell):
        def construct(self, x):
            return self(x)

    with pytest.raises(RecursionError):
        Endless()(ms.Tensor([1.0]))
