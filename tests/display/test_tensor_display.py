"""A tensor's display tells the truth about it, stays small, and changes nothing."""

import re

import numpy as np
import pytest
from gallery import cut, use_ranks
from reading import page, pixels, text

import sporeling as ms
from sporeling import Parameter, Tensor, _native, nn, ops
from sporeling._display import layout
from sporeling._display import tensor as tensor_display

VIEWS = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "rows": lambda x: x[1:3],
    "reversed": lambda x: x[::-1, :, ::-1],
    "stepped": lambda x: x[1:, 1::2, 2:7],
    "column": lambda x: x[:, 2, 3],
    "one element": lambda x: x[3, 4, 5],
    "reshaped": lambda x: x.reshape(6, 32)[:, 3:29],
}
HOLDINGS = {
    "plain": Tensor,
    "on a device": lambda array: Tensor(array).to("Ascend"),
    "cut": lambda array: cut(array, (2, 3, 2), 12),
    "cut with replicas": lambda array: cut(array, (1, 1, 4), 8),
    "replicated": lambda array: cut(array, (1, 1, 1), 4),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("holding", HOLDINGS.values(), ids=HOLDINGS)
def test_a_glance_reads_what_numpy_reads(holding, view, rng):
    array = rng.normal(size=(4, 6, 8)).astype(np.float32)
    array.flat[rng.choice(array.size, 30)] = [np.nan, np.inf, -np.inf] * 10
    glance, expected = _native.Glance.of(view(holding(array))), np.ravel(view(array))
    np.testing.assert_array_equal(glance.take(list(range(expected.size))), expected)
    finite = np.isfinite(expected)
    assert glance.survey(1000) == (
        [expected[finite].min(), expected[finite].max()] if finite.any() else [],
        np.isnan(expected).sum(),
        np.isinf(expected).sum(),
        np.flatnonzero(~finite).tolist(),
    )
    with pytest.raises(IndexError, match="has no element"):
        glance.take([expected.size])


@pytest.mark.parametrize(
    "values, dtype, shown",
    [
        ([[1.5, -2.0], [np.nan, 0.25]], ms.float32, "1.5 -2 nan 0.25 -2 1.5 1 NaN"),
        ([2**62 + 1, 2**62, 2**62 + 2], ms.int64, f"{2**62 + 2} {2**62} {2**62 + 2}"),
        ([True, False], ms.bool_, "True False False True"),
        ([0.5, 3.0], ms.bfloat16, "0.5 3 0.5 3"),
        ([-1.7e308, 1.7e308], ms.float64, "-1.7e+308 1.7e+308"),
        (0.1234567, ms.float32, "0.1234567"),
        (np.ones((0, 3)), ms.float16, "no elements"),
        (np.full((20, 20), 7), ms.uint8, "all are 7"),
        (np.full((20, 20), np.nan), ms.float16, "400 NaN first at [0, 0]"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_type_numbers_and_range(values, dtype, shown):
    tensor = Tensor(np.array(values), dtype)
    assert page(tensor).text.startswith(f"Tensor {tensor.shape} {dtype} CPU")
    assert page(tensor).text.endswith(shown)


def test_a_heat_map_is_orange_above_zero_blue_below_and_stronger_further_out(rng):
    array = rng.normal(size=(12, 24))
    red, _, blue, alpha = pixels(page(Tensor(array)).images[0])[::16, ::16].transpose(2, 0, 1)
    assert ((red > blue) == (array > 0))[alpha > 0].all()
    assert (np.diff(alpha.flat[np.argsort(abs(array), axis=None)]) >= 0).all()


def test_one_nan_among_millions_is_counted_and_marked_in_its_place(rng):
    array = rng.normal(size=(2000, 3000)).astype(np.float32)
    array[1501, 751], array[7, 7] = np.nan, 99
    shown = page(Tensor(array))
    assert f"{np.nanmin(array):.4g} 99 1 NaN first at [1501, 751] · sampled" in shown.text
    picture = pixels(shown.images[0])
    marked = np.argwhere((picture[..., 0] > 200) & (picture[..., 2] > 150))
    np.testing.assert_allclose(marked.mean(axis=0) / picture.shape[:2], [0.75, 0.25], atol=0.02)


def test_channels_last_pictures_show_one_matrix_a_channel():
    shown = page(Tensor(np.ones((16, 16, 1)) * [-1, 0, 1]))
    assert "[:, :, 0] [:, :, 1] [:, :, 2]" in shown.text
    assert [np.unique(pixels(png)[..., 3]).tolist() for png in shown.images[:3]] == [
        *([255], [0], [255])
    ]


@pytest.mark.parametrize("shape", [(10**12,), (10**6, 10**6), (10**9, 1), (2,) * 30, (9,) * 12])
def test_a_huge_tensor_stays_small_and_says_how_much_was_read(shape, monkeypatch):
    monkeypatch.setattr(tensor_display, "_MOST_SURVEYED", 1000)
    bundle = ops.ones(1).broadcast_to(shape)._repr_mimebundle_()
    assert "only the first 1,000 elements are counted" in bundle["text/html"]
    assert sum(map(len, bundle.values())) < 20_000


@pytest.mark.parametrize("holding", HOLDINGS.values(), ids=HOLDINGS)
def test_showing_allocates_and_copies_nothing(holding, rng):
    def books():
        return _native.traffic(), [_native.memory(d)["requests"] for d in ("CPU", "Ascend")]

    tensor = holding(rng.normal(size=(40, 60, 80)))
    subjects = tensor, tensor.T, Parameter(tensor)
    before = books()
    assert all(subject._repr_mimebundle_() for subject in subjects)
    assert books() == before


def test_a_lazy_value_stays_lazy():
    net = nn.Dense(1 << 20, 1 << 20)
    lazy = Tensor(shape=(4, 4), dtype=ms.float32, init=ms.common.initializer.One())
    for subject in (net.weight, lazy):
        assert "not initialized yet" in page(subject).text
        assert "not initialized yet" in text(subject)
    assert "1,099,512,676,352 parameters · 4.0 TiB" in page(net).text
    assert net.weight.has_init and lazy.has_init


def test_showing_inside_a_trace_leaves_the_function_compiled():
    weight, seen = Parameter(ops.ones(3), "w"), []

    @ms.jit
    def double(x):
        seen.extend(text(subject) for subject in (x * 2, weight))
        return x * 2

    assert [double(Tensor([n])).tolist() for n in (1.0, 2.0)] == [[2], [4]]
    assert len(seen) == 2 and "no value" in seen[0] and "[1 1 1]" in seen[1]


def test_text_is_the_repr_of_a_plain_tensor_and_a_summary_of_a_parameter():
    plain = ops.arange(400.0).reshape(20, 20)
    assert text(plain) == repr(plain)
    assert text(Parameter(plain, "w")) == f"{Parameter(plain, 'w')} on CPU\nfrom 0 to 399"


def test_a_view_whose_base_changed_shape_is_refused():
    base = Parameter(ops.ones((40, 40)))
    view = base[30:]
    base.set_data(ops.ones(2))
    with pytest.raises(RuntimeError, match="base has changed"):
        view._repr_html_()


def ranks_in(label):
    runs = re.findall(r"(\d+)(?:\N{EN DASH}(\d+))?", label)
    return [rank for first, last in runs for rank in range(int(first), int(last or first) + 1)]


def check_blocks(tensor):
    """Each drawn block holds the very numbers that its ranks do, and the text says the same."""
    whole, slices, blocks = tensor.asnumpy(), _native.slices(tensor), page(tensor).titled
    for block, label in blocks.items():
        index = tuple(slice(*map(int, ends)) for ends in re.findall(r"(\d+):(\d+)", block))
        holders = [at for at, held in enumerate(slices) if (held.asnumpy() == whole[index]).all()]
        assert ranks_in(label) == holders
    assert len(set(blocks.items()) & set(re.findall(r"(\[.*\]) +(rank.*)", text(tensor)))) > 1
    return blocks


@pytest.mark.parametrize(
    "cuts, ranks", [((2, 4), 8), ((4, 1), 8), ((1, 3), 6), ((8,), 8), ((2, 1, 2, 2), 16)]
)
def test_blocks_name_the_ranks_that_hold_them(cuts, ranks, rng):
    blocks = check_blocks(cut(rng.normal(size=[3 * n for n in cuts]), cuts, ranks))
    assert len(blocks) == np.prod(cuts)


def test_an_axis_cut_along_two_mesh_axes_keeps_its_order_of_ranks(rng):
    use_ranks(8)
    matmul = ops.MatMul().shard(((1, 4), (4, 2)), ((1, 8),))
    product = ms.jit(lambda x: matmul(x, x))(Tensor(rng.normal(size=(8, 8))))
    order = [ranks_in(label)[0] for label in check_blocks(product).values()]
    assert order == [0, 2, 4, 6, 1, 3, 5, 7]
    assert _native.Glance.of(product).take(list(range(64))) == product.asnumpy().ravel().tolist()


@pytest.mark.parametrize("cuts", [(32, 32), (1024, 1), (16, 16), (2, 1)])
def test_a_thousand_ranks_stay_small(cuts, rng):
    tensor = cut(rng.normal(size=(1024, 32)), cuts, 1024)
    assert "1023" in list(check_blocks(tensor).values())[-1]
    assert len(tensor._repr_html_()) < 25_000 and len(text(tensor)) < 1000


@pytest.mark.parametrize(
    "ranks, listed",
    [
        ([0, 1, 4, 5], "0, 1, 4, 5"),
        (range(3, 64, 8), "3, 11, …, 59"),
        ([0, 2, 8, 10, 16, 18], "0, 2, … (6 in all)"),
    ],
)
def test_only_evenly_spaced_ranks_are_shortened_as_such(ranks, listed):
    assert layout._listed(list(ranks)) == listed


def test_other_ways_of_being_spread_are_named():
    array = np.ones((4, 4))
    assert "each of 8 ranks holds all of it" in text(cut(array, (1, 1), 8))
    assert "a view of a tensor that 8 ranks hold" in text(cut(array, (2, 4), 8).T)
    ms.set_auto_parallel_context(parallel_mode="data_parallel", device_num=3, global_rank=2)
    own = _native.from_ranks([Tensor([rank, 9]) for rank in range(3)])
    assert text(own).endswith("[2 9]\neach of 3 ranks has a value of its own; this is rank 2's")
