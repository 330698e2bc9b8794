"""Tensors that a function reaches in several ways, or makes for itself, act alike in both modes."""

import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

import sporeling as ms
from sporeling import Parameter, Tensor, nn, ops
from sporeling.common.initializer import initializer


def test_a_clone_has_the_value_of_this_call(mode):
    weight = Parameter(Tensor([1.0]))

    def step(x):
        old = weight.clone()
        ops.assign_add(weight, x)
        return weight - old

    compiled = mode(step)
    assert [float(compiled(Tensor([1.0]))) for _ in range(3)] == [1, 1, 1]


def test_an_argument_that_views_the_weight_adds_to_its_gradient(mode):
    weight = Parameter(Tensor([1.0, 2.0]))
    assert mode(ms.grad(lambda x: x * weight, None, weight))(weight[:]).tolist() == [2, 4]


def test_printing_does_not_part_two_names_of_one_tensor(mode):
    def step(x, y):
        x[0] = 5
        str(y)
        return y * 1

    x = Tensor([1.0, 2.0])
    assert mode(step)(x, x).tolist() == [5, 2]


def test_two_tensors_on_one_array_see_each_others_writes(mode):
    def step(x, y):
        x[0] = 5
        return y * 1

    array = np.ones(2)
    assert mode(step)(Tensor.from_numpy(array), Tensor.from_numpy(array)).tolist() == [5, 1]


def test_initializers_and_seeds_inside_a_function_act_on_every_call(mode):
    ms.set_seed(2)
    expected = [initializer("normal", (2,)).tolist() for _ in range(2)]
    ms.set_seed(2)
    draw = mode(lambda: initializer("normal", (2,)) + 0)
    assert [draw().tolist(), draw().tolist()] == expected
    seeded = mode(lambda: ms.set_seed(3) or ops.rand(2))
    assert seeded().tolist() == seeded().tolist()


def test_a_placed_view_never_writes_through(mode):
    ms.set_context(device_target="Ascend")
    placed = ops.Transpose().set_device("CPU")

    def step(x):
        placed(x, (1, 0))[0] = 9
        return x * 1

    assert mode(step)(Tensor([[1.0, 2.0]])).tolist() == [[1, 2]]


def test_another_thread_can_use_a_weight_while_it_is_traced():
    weight, seen = Parameter(Tensor([1.0])), []

    def meddle():
        seen.append(float(weight * 2))
        weight.set_data(Tensor([7.0]))

    other = threading.Thread(target=meddle)

    def read():
        result = weight + 0
        if other.ident is None:
            other.start()
            other.join()
        return result

    compiled = ms.jit(read)
    compiled()
    weight.set_data(Tensor([3.0]))
    assert (seen, float(compiled()), float(weight)) == ([2], 3, 3)


def test_changes_behind_properties_slots_and_classes_are_seen():
    @dataclass(slots=True)
    class Settings:
        scale: float

    def doubling():
        class Layer(nn.Cell):
            def construct(self, x):
                return x * 2

        return Layer

    class Net(nn.Cell):
        @property
        def shift(self):
            return shift

        def construct(self, x):
            return layer()(x) * settings.scale + self.shift + queue[0]

    shift, settings, queue, layer = 0, Settings(1), deque([0]), doubling()
    net, x = ms.jit(Net()), Tensor(1.0)
    results = [float(net(x))]
    shift = 10
    results.append(float(net(x)))
    settings.scale = 3
    results.append(float(net(x)))
    queue[0] = 100
    results.append(float(net(x)))
    layer = nn.Identity
    assert [*results, float(net(x))] == [2, 12, 16, 116, 113]


def test_results_share_elements_as_they_do_eagerly(mode):
    weight = Parameter(ops.zeros(2))

    def function(x):
        y = x + 1
        return x, x[1:], y, y[::-1], weight, weight[:1]

    compiled, table = mode(function), ops.zeros((3, 2))
    for row in range(3):
        same, tail, y, flipped, own, head = compiled(table[row])
        same[0], tail[0], flipped[0], head[0] = 1, row + 2, 9, row
        assert (y.tolist(), float(weight[0])) == ([1, 9], row) and own is weight
    assert table.tolist() == [[1, 2], [1, 3], [1, 4]]


def test_each_way_of_sharing_a_written_tensor_gets_a_graph():
    kept = ops.zeros(2)

    def step(x, y):
        x[0] += 1
        return y + kept

    compiled, a, b, pool = ms.jit(step), ops.zeros(2), ops.zeros(2), ops.zeros(3)
    calls = [(a, b), (b, b), (kept, a), (pool[1:], pool[:2])]
    results = [compiled(*arguments).tolist() for arguments in calls * 2]
    assert results == [[0, 0], [1, 0], [2, 0], [1, 1], [2, 0], [3, 0], [4, 0], [2, 2]]
    assert [entry.eager for entry in ms.compilations(compiled)] == [None] * 4


def test_arguments_that_are_only_read_may_lie_anywhere():
    compiled, data = ms.jit(lambda x, y: y - x), ops.arange(9) ** 2
    assert [int(compiled(data[n : n + 2], data[n + 1 : n + 3])[0]) for n in range(3)] == [1, 3, 5]
    assert len(ms.compilations(compiled)) == 1


def test_a_copy_from_before_the_gradient_is_not_the_weight(mode):
    weight = Parameter(Tensor([3.0]))
    anchor = ops.cast(weight, ms.float32)
    assert float(mode(ms.grad(lambda: weight * anchor, None, weight))()) == 3
