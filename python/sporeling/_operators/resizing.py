"""Operators that give images another size: interpolation, and trading channels for pixels.

Interpolation works on one axis at a time, and gathers the few elements that an output needs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import floor, prod

from sporeling import _checks
from sporeling._native import Tensor
from sporeling._operators import engine
from sporeling._operators.adaptive_pools import averaged, plane_sizes
from sporeling._operators.arguments import checked_tensor, for_each, require_rank, widened
from sporeling._operators.table import Shape, Table
from sporeling.common.dtype import int32

table = Table()

_Kernel = Callable[[float, int], dict[int, float]]
"""For a place along a length, the share of each element near it."""

_RANKS = {
    "nearest": (3, 4, 5),
    "nearest-exact": (3, 4, 5),
    "area": (3, 4, 5),
    "linear": (3,),
    "bilinear": (4,),
    "bicubic": (4,),
    "trilinear": (5,),
}


@table.row(function="interpolate upsample")
def interpolate(
    input: Tensor,
    size: Shape | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
) -> Tensor:
    """Resizes the axes after the batch and the channels, to `size` or by `scale_factor`.

    `mode` is `'nearest'`, `'nearest-exact'`, `'area'`, `'linear'`, `'bilinear'`, `'bicubic'` or
    `'trilinear'`. With `align_corners`, the last four map the corner samples onto each other.
    With `recompute_scale_factor`, the factor only decides the size.
    """
    options = mode, align_corners, recompute_scale_factor
    return resized(input, size, scale_factor, *options, soft_cubic=not align_corners)


def resized(
    input: Tensor,
    size: Shape | None,
    scale_factor: float | Sequence[float] | None,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    *,
    soft_cubic: bool,
) -> Tensor:
    """`interpolate`. That of `mint` keeps to PyTorch's cubic kernel, and so has no `soft_cubic`."""
    owner = "interpolate"
    require_rank(owner, input, _RANKS[_checks.choice(owner, "mode", mode, _RANKS)])
    if (size is None) == (scale_factor is None):
        raise ValueError("For 'interpolate', give exactly one of 'size' and 'scale_factor'.")
    if size is not None and recompute_scale_factor:
        raise ValueError("For 'interpolate', 'recompute_scale_factor' needs 'scale_factor'.")
    if align_corners is not None and mode.startswith(("nearest", "area")):
        raise ValueError(f"For 'interpolate', 'align_corners' has no meaning in mode {mode!r}.")
    planes = input.shape[2:]
    factors = None
    if scale_factor is not None:
        given = for_each(owner, "scale_factor", scale_factor, len(planes))
        factors = [_checks.number(owner, "scale_factor", f, 0, exclusive=True) for f in given]
        size = [floor(length * factor) for length, factor in zip(planes, factors, strict=True)]
    sizes = plane_sizes(owner, "size", size, planes)
    if mode == "area":
        return averaged(input, sizes)
    if factors is None or recompute_scale_factor:
        factors = [new / old for new, old in zip(sizes, planes, strict=True)]
    if mode.startswith("nearest") and all(factor % 1 == 0 for factor in factors):
        return _repeated(input, [*map(int, factors)])
    result = input
    for axis, (new, factor) in enumerate(zip(sizes, factors, strict=True), 2):
        if mode.startswith("nearest"):
            offset = 0.5 if mode == "nearest-exact" else 0
            result = _nearest(result, axis, [(at + offset) / factor for at in range(new)])
        else:
            places = _places(input.shape[axis], new, factor, bool(align_corners), centred=True)
            kernel = _linear if mode != "bicubic" else _cubic_inside if soft_cubic else _cubic
            result = _blended(owner, result, axis, places, kernel)
    return result


@table.row("ResizeBilinear", attributes="size align_corners half_pixel_centers")
def resize_bilinear(
    x: Tensor, *, size: Shape, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    """Bilinear interpolation to (height, width). `half_pixel_centers` samples as `interpolate`."""
    for axis, places in _sampled("ResizeBilinear", x, size, align_corners, half_pixel_centers):
        x = _blended("ResizeBilinear", x, axis, places, _linear)
    return x


@table.row("ResizeBilinearV2", attributes="align_corners half_pixel_centers")
def resize_bilinear_v2(
    x: Tensor, size: Shape, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    """`ResizeBilinear`, with the size as an input."""
    return resize_bilinear(
        x, size=size, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


@table.row("ResizeNearestNeighbor", attributes="size align_corners half_pixel_centers")
def resize_nearest(
    x: Tensor, *, size: Shape, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    """Repeats or drops rows and columns, to reach (height, width)."""
    offset = 0.5 if align_corners or half_pixel_centers else 0
    owner = "ResizeNearestNeighbor"
    for axis, places in _sampled(owner, x, size, align_corners, half_pixel_centers):
        x = _nearest(x, axis, [place + offset for place in places])
    return x


@table.row(function="channel_shuffle")
def channel_shuffle(x: Tensor, groups: int) -> Tensor:
    """Deals out the channels of `groups` equal groups in turn, one from each."""
    _checks.integer("channel_shuffle", "groups", groups, 1)
    if checked_tensor("channel_shuffle", x).ndim < 3 or x.shape[1] % groups:
        raise ValueError(
            f"For 'channel_shuffle', the input needs 3 axes or more, and {groups} groups must "
            f"divide axis 1, but its shape is {x.shape}."
        )
    grouped = engine.reshape(x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
    return engine.reshape(engine.swapaxes(grouped, 1, 2), x.shape)


@table.row(function="pixel_shuffle")
def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Spreads each `upscale_factor ** 2` channels over a square of that many pixels."""
    r = _checks.integer("pixel_shuffle", "upscale_factor", upscale_factor, 1)
    if checked_tensor("pixel_shuffle", input).ndim < 3 or input.shape[-3] % r**2:
        raise ValueError(
            f"For 'pixel_shuffle', {r**2} must divide the channels of shape {input.shape}."
        )
    *batch, channels, height, width = input.shape
    blocks = engine.reshape(input, (prod(batch), channels // r**2, r, r, height, width))
    shape = (*batch, channels // r**2, height * r, width * r)
    return engine.reshape(engine.transpose(blocks, (0, 1, 4, 2, 5, 3)), shape)


@table.row(function="pixel_unshuffle")
def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    r = _checks.integer("pixel_unshuffle", "downscale_factor", downscale_factor, 1)
    if checked_tensor("pixel_unshuffle", input).ndim < 3 or any(n % r for n in input.shape[-2:]):
        raise ValueError(
            f"For 'pixel_unshuffle', {r} must divide the height and width of shape {input.shape}."
        )
    *batch, channels, height, width = input.shape
    blocks = engine.reshape(input, (prod(batch), channels, height // r, r, width // r, r))
    shape = (*batch, channels * r**2, height // r, width // r)
    return engine.reshape(engine.transpose(blocks, (0, 1, 3, 5, 2, 4)), shape)


def _places(old: int, new: int, factor: float, corners: bool, centred: bool) -> list[float]:
    """Where along the input each output is taken."""
    if corners:
        return [at * (old - 1) / max(new - 1, 1) for at in range(new)]
    offset = 0.5 if centred else 0
    return [(at + offset) / factor - offset for at in range(new)]


def _sampled(
    owner: str, x: Tensor, size: Shape, corners: bool, centred: bool
) -> list[tuple[int, list[float]]]:
    require_rank(owner, x, (4,))
    if corners and centred:
        raise ValueError(f"For '{owner}', choose 'align_corners' or 'half_pixel_centers'.")
    sizes = enumerate(plane_sizes(owner, "size", size, x.shape[2:]), 2)
    return [(a, _places(x.shape[a], n, n / x.shape[a], corners, centred)) for a, n in sizes]


def _taken(x: Tensor, axis: int, indices: list[int]) -> Tensor:
    last = x.shape[axis] - 1
    return engine.gather(x, Tensor([min(max(at, 0), last) for at in indices], int32), axis)


def _repeated(x: Tensor, counts: list[int]) -> Tensor:
    """Each element of the planes, so many times along each axis."""
    pairs = [*zip(x.shape[2:], counts, strict=True)]
    spaced = engine.reshape(x, (*x.shape[:2], *(n for size, _ in pairs for n in (size, 1))))
    blocks = engine.broadcast_to(spaced, (*x.shape[:2], *(n for pair in pairs for n in pair)))
    return engine.reshape(engine.copy(blocks), (*x.shape[:2], *map(prod, pairs)))


def _nearest(x: Tensor, axis: int, places: list[float]) -> Tensor:
    # A place that is a whole number may have been rounded to just below it.
    return _taken(x, axis, [floor(place + 1e-9) for place in places])


def _blended(owner: str, x: Tensor, axis: int, places: list[float], kernel: _Kernel) -> Tensor:
    if not x.dtype.is_floating_point:
        raise TypeError(f"For '{owner}', the input must be of a float type, not {x.dtype}.")
    wide, trailing = widened(x), [1] * (x.ndim - axis - 1)
    terms = []
    for tap in zip(*(kernel(place, x.shape[axis]).items() for place in places), strict=True):
        shares = engine.reshape(Tensor([share for _, share in tap], wide.dtype), (-1, *trailing))
        terms.append(_taken(wide, axis, [at for at, _ in tap]) * shares)
    return engine.cast(engine.add_n(terms), x.dtype)


def _linear(place: float, length: int) -> dict[int, float]:
    return {at: 1 - abs(place - at) for at in (floor(place), floor(place) + 1)}


def _cubic(place: float, length: int, sharpness: float = -0.75) -> dict[int, float]:
    """Keys' cubic convolution."""
    distances = {at: abs(place - at) for at in range(floor(place) - 1, floor(place) + 3)}
    return {
        at: ((sharpness + 2) * d - (sharpness + 3)) * d**2 + 1
        if d <= 1
        else sharpness * (((d - 5) * d + 8) * d - 4)
        for at, d in distances.items()
    }


def _cubic_inside(place: float, length: int) -> dict[int, float]:
    """MindSpore's kernel for unaligned corners is softer, and leaves out what lies outside."""
    shares = {at: share * (0 <= at < length) for at, share in _cubic(place, length, -0.5).items()}
    return {at: share / sum(shares.values()) for at, share in shares.items()}
