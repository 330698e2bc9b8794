"""Shapes, picking, scatters, creation and `_grad_ops`, for the differential suite."""

from expressions import calls, errors, values

SHAPES = """
ops.Cast()(x * 3, ms.int32); ops.Cast()(i, ms.bool_); ops.cast(x, ms.float64)
ops.cast(2.5, ms.int32); x.astype('float64'); x.to(ms.int64); mask.float(); i.byte(); i.short()
x.type(ms.int8); x.type(); ops.Shape()(c); ops.shape(s); ops.Rank()(c); ops.Size()(empty)
ops.TensorShape()(c); str(ops.DType()(i)); ops.Reshape()(c, (-1, 6)); ops.reshape(empty, (2, 0))
c.reshape(4, -1); c.view(-1); c.view((6, 4)); x.reshape_as(y.T); x.T.reshape(-1); c.flatten()
c.flatten(start_dim=1); c.flatten('F'); ops.flatten(c); ops.Flatten()(c); c.ravel()
ops.Transpose()(c, (2, 0, -2)); ops.transpose(c, (1, 0, 2)); c.T; ops.permute(c, (0, 2, 1))
c.permute(2, 0, 1); c.transpose(); c.transpose(0, -1); c.transpose(1, 2, 0); c.swapaxes(-1, 0); c.mT
x.t(); ops.movedim(c, 0, -1); c.moveaxis((0, 1), (2, 0)); ops.adjoint(c); ops.Squeeze()(col[None])
ops.Squeeze(-1)(col); ops.squeeze(col, 0); col[None].squeeze((0, 2)); ops.ExpandDims()(x, -1)
ops.expand_dims(s, 0); x.expand_dims(1); x.unsqueeze(-3); ops.Concat(-1)((x, col))
ops.concat([empty, x]); ops.cat((i, j), 1); ops.Stack(-1)([x, y]); ops.stack([s, s])
ops.Unstack(-1)(x); ops.unstack(c, 1); x.unbind(); list(x); ops.Split(1, 2)(x); ops.split(x, 3, -1)
ops.split(x, [1, 2]); x.split(2); x.split((1, 3), 1); x.chunk(3, 1); ops.chunk(x, 2)
ops.tensor_split(x, 3, 1); x.tensor_split([1, 3], -1); ops.hsplit(x, 2); ops.vsplit(x, 3)
ops.dsplit(c, [1]); ops.hstack([x, col]); ops.hstack([u, three]); ops.vstack([x, v])
ops.dstack([x, y]); ops.column_stack([x, three]); ops.atleast_1d(s); ops.atleast_2d([v, x])
ops.atleast_3d(v); ops.atleast_3d(x); ops.Tile()(x, (2, 1, 2)); ops.tile(c, (2,))
ops.BroadcastTo((2, -1, 4))(col); col.expand_as(x); v.broadcast_to((2, 4)); x.flip((0, -1))
ops.flip(c, [1]); ops.ReverseV2([0])(x); ops.fliplr(x); x.flipud(); ops.rot90(c, 3, (1, 2))
ops.repeat_interleave(x, 2, 1); x.repeat_interleave(2); ops.repeat_interleave(x, rows, 0)
ops.repeat_elements(x, 2, 1); ops.meshgrid(three, v); ops.Meshgrid('ij')((u, three, v))
ops.cartesian_prod(three, v); c.sum_to_size(3, 1); x.resize(2, 7); ops.DepthToSpace(2)(images)
ops.SpaceToDepth(2)(images); ops.reverse_sequence(x, rows + 1, 1); ops.sequence_mask(rows)
ops.sequence_mask(places, 2); ops.InvertPermutation()((2, 0, 1)); ops.tril(c, -1); x.triu(1)
ops.Tril()(mask); ops.matrix_band_part(c, 1, -1); ops.diag(v); ops.diag(col)
ops.diagonal(c, 1, -1, 1); x.diagonal(-1); ops.diag_embed(x, 1); ops.diagflat(col, -1); ops.trace(x)
c.trace(1, 1, 2); ops.DiagPart()(square[0]); ops.block_diag(x, v); ops.diagonal_scatter(x, three, 1)
x.copy(); x.value(); ops.deepcopy(x); x.itemsize, c.nbytes, c.strides
"""

PICKING = """
ops.slice(x, [3, 0], [0, 4]); ops.narrow(x, 1, 1, 2); x.narrow(0, 1, 2)
ops.StridedSlice(0, 0, 1, 2)(c, (0, 0, 1), (0, 0, 3), (1, 1, 1)); c[1]; c[..., None, 1:]; x[rows]
x[:, [3, -1]]; x[mask]; x[rows, places[:, 0]]; x[1:1]; c[:, rows, 1]; x[True]; c[[0, 1], :, [1, 2]]
ops.Gather()(c, places, -1); ops.gather(x, rows, 0); ops.gather(x, rows[0], 1); x.gather(rows, 1)
ops.gather(x, places, 1, 1); ops.Gather(1)(c, places[:2] % 3, 1); ops.GatherD()(x, -1, places)
ops.gather_elements(x, 1, -places); ops.StridedSlice()(c, (0, -2, 0), (2, 3, 9), (1, 1, 2))
x.gather(1, places); ops.GatherNd()(x, pairs); x.gather_nd(rows[:, None])
ops.index_select(x, 1, rows); x.take(places * 9); x.take(rows, 1); x.take(places - 20, None, 'wrap')
ops.Select()(mask, x, y); ops.select(mask, x, 2.0); ops.where(mask, col, v); ops.where(mask, 1, i)
x.where(mask, y); x.masked_fill(mask, -1.0); ops.masked_fill(c, mask, s); ops.masked_select(x, mask)
ops.masked_select(v, mask); x.masked_scatter(mask, c); ops.nonzero(ties); ops.argwhere(mask)
ops.Unique()(runs); ops.unique(big[0]); ops.unique_consecutive(runs, True, True)
ops.unique_consecutive(places[[0, 0, 1]], dim=0); ops.Sort()(x); ops.Sort(0, True)(x)
ops.sort(ties); ops.sort(ties, -1, True); ties.argsort(); x.sort(0); ops.argsort(x, 0, True)
ops.msort(x); ops.TopK()(x, 2); ops.TopK()(ties, 3); ops.topk(c, 2, 1, False); x.topk(1, 0)
ops.top_k(i, 4)
"""

SCATTERS = """
ops.ScatterNd()(pairs, v, (3, 4)); ops.scatter_nd(rows[:, None], x, (4, 4))
ops.TensorScatterUpdate()(x, apart, v); ops.tensor_scatter_add(x, pairs, v)
ops.TensorScatterSub()(x, pairs, v); ops.tensor_scatter_mul(x, apart, v)
ops.tensor_scatter_div(x, apart, v); ops.tensor_scatter_max(x, pairs, v)
ops.tensor_scatter_min(x, pairs, v); x.scatter_add(pairs, v); x.scatter_sub(pairs, v)
ops.tensor_scatter_elements(x, places, y[:, :2], 1)
ops.tensor_scatter_elements(x, places // 2, y[:, :2], 0, 'add')
ops.scatter(x, -1, places, y[:, :2]); x.scatter(1, places, y[:, :2])
ops.index_fill(x, 1, rows, 7.0); x.index_put([rows, distinct], three, True)
ops.slice_scatter(x, y[:, :2], 1, 0, 4, 2); ops.select_scatter(x, v, 0, -1)
ops.UnsortedSegmentSum()(x, rows, 4); ops.unsorted_segment_sum(x, rows - 1, 2)
ops.unsorted_segment_max(x, rows // 2, 2); ops.unsorted_segment_min(ties, rows // 2, 2)
ops.unsorted_segment_prod(x, rows, 3); ops.SegmentSum()(x, Tensor([0, 0, 2]))
ops.SegmentMean()(x, Tensor([0, 0, 2])); ops.SegmentMax()(x, Tensor([0, 0, 2]))
ops.unique_with_pad(runs, -1); x.fill(7.0); ops.SegmentMin()(x, Tensor([1, 1, 1]))
"""

WRITES = """
ops.Assign()(w := held(x), y), w; ops.AssignAdd()(w := held(i), j), w
ops.assign_sub(w := held(x), y), w; ops.ScatterUpdate()(w := held(x), distinct, y), w
ops.ScatterAdd()(w := held(x), rows, y), w; ops.ScatterSub()(w := held(x), rows, y), w
ops.ScatterMul()(w := held(i), rows, j), w; ops.ScatterDiv()(w := held(x), rows, p), w
ops.ScatterMax()(w := held(x), rows, y), w; ops.ScatterMin()(w := held(i), rows, j), w
ops.ScatterNdUpdate()(w := held(x), apart, v), w; ops.ScatterNdAdd()(w := held(x), pairs, v), w
ops.ScatterNdSub()(w := held(x), pairs, v), w; ops.ScatterNdMul()(w := held(x), pairs, v), w
ops.ScatterNdDiv()(w := held(x), pairs, v), w; ops.ScatterNdMax()(w := held(x), pairs, v), w
ops.ScatterNdMin()(w := held(x), pairs, v), w; ops.IndexAdd(0)(w := held(x), rows, y), w
x.index_add(rows, y, 0), x; x.itemset(5, 7.0), x; i.itemset((1, -1), 7)
(x.__setitem__((slice(None), 1), three), x)[1]; (i.__setitem__(mask, 2.5), i)[1]
(x.__setitem__(distinct, y), x)[1]; ops.inplace_add(w := held(x), y[:2], (2, 0)), w
ops.inplace_update(w := held(x), y, distinct), w; held(x).value(); x[1, 2].item(); i.tolist()
x.numpy(); int(s), float(s), len(c)
"""

CREATION = """
ops.Fill()(ms.int32, (2, 1), 7); ops.fill(ms.float16, (0,), 1.5); ops.FillV2()((2,), s)
ops.full((2,), 1.5, dtype=ms.float32); ops.OnesLike()(i); ops.ZerosLike()(mask)
ops.ones_like(x, dtype=ms.int8); ops.zeros_like(empty); ops.full_like(x, 2); ops.ones((2, 3))
ops.zeros(2, ms.int32); ops.Ones()((), ms.bool_); x.new_ones((2,)); i.new_zeros((1, 2))
ops.arange(5); ops.arange(2, -1, -0.5); ops.arange(3, dtype=ms.float16); ops.range(0, 7, 3)
ops.eye(2, 3); ops.Eye()(2, 2, ms.int32); ops.linspace(2, -1, 4); ops.linspace(s, s + 1, 1)
ops.vander(v, 3); ops.logspace(s, s + 2, 3, 2); ops.hann_window(6); ops.hann_window(1)
ops.OneHot()(rows, 2, Tensor(5.0), Tensor(-1.0)); ops.one_hot(places, 4, axis=0)
ops.one_hot(rows - 1, 3); ops.tril_indices(3, 4, -1); ops.TriuIndices(3, 2)()
ops.scalar_to_tensor(2); ops.tuple_to_array((1, 2)); Tensor([1, 2.5]); Tensor(True)
Tensor([[1], [2]], ms.uint8)
"""

DRAWS = """
kind(ops.uniform((2, 3), Tensor(1.0), Tensor(2.0))); kind(ops.standard_normal((2, 0)))
kind(ops.StandardNormal()((2,)))
kind(ops.uniform((2,), Tensor(1, ms.int32), Tensor(5, ms.int32), dtype=ms.int32))
kind(ops.rand(2, 3)); kind(ops.randn((2,))); kind(ops.normal((3, 4), v, 2.0))
kind(ops.randint(0, 5, (2,))); kind(ops.randint_like(i, 0, 5)); kind(ops.rand_like(x))
kind(ops.multinomial(p, 5)); kind(ops.multinomial(p[0], 2, False)); kind(ops.Multinomial()(p, 2))
kind(ops.bernoulli(i, 0.3)); kind(ops.random_categorical(x, 2)); kind(ops.laplace((2,), s, s))
kind(ops.shuffle(x)); kind(ops.TruncatedNormal()(Tensor([2, 3]))); ops.randperm(5).sort()[0]
"""

MACHINERY = """
ops.HyperMap()(ops.mul, [x, (u, v)], [y, (v, u)]); ops.Map()(ops.partial(ops.add, s), (x, v))
ops.Partial()(ops.sub, x)(v); ops.HyperMap()(ops.neg, x); ops.hyper_add((x, u), (y, v))
ops.depend(x, y); ops.stop_gradient(x); ops.identity(x)
ops.tuple_div((4, 6), (2, 3)), ops.shape_mul((2, 3)), ops.make_range(3), ops.tuple_reversed((1, 2))
ms.RowTensor(rows, x, (5, 4)).values, ms.RowTensor(rows, x, (5, 4)).dense_shape
ops.tensor_pow(p, 2), ops.tensor_mod(x, p), ops.tensor_floordiv(x, p), ops.tensor_lt(x, y)
"""

GRADIENTS = """
G.AbsGrad()(ties, y); G.ACosGrad()(unit, y); G.AsinGrad()(unit, y); G.AtanGrad()(x, y)
G.AcoshGrad()(p, y); G.AsinhGrad()(x, y); G.EluGrad()(x, unit); G.GeLUGrad()(y, x, z)
G.FastGeLUGrad()(y, x); G.HSigmoidGrad()(y, x * 3); G.HSwishGrad()(y, x * 3)
G.ReLU6Grad()(y, ties * 2); G.StridedSliceGrad()(i, (3, 8), (0, 1), (3, 8), (1, 2))
G.ReluGrad()(y, ties); G.SiLUGrad()(y, x); G.SoftplusGrad()(y, x); G.InvGrad()(p, y)
G.ReciprocalGrad()(p, y); G.RsqrtGrad()(p, y); G.SqrtGrad()(p, y); G.SigmoidGrad()(share, y)
G.TanhGrad()(unit, y); G.LogSoftmaxGrad(0)(-p, y); G.PReLUGrad()(y, x, v); G.MaximumGrad()(x, v, y)
G.MinimumGrad()(col, v, y); G.MaximumGrad()(ties, ties, y); G.FlattenGrad()(x, (3, 2, 2))
G.SliceGrad()(col, x, (0, 2), (3, 1)); G.GatherDGradV2()(x, 1, places, y[:, :2])
G.BiasAddGrad()(images); G.DropoutGrad(0.8)(x, mask.float())
G.L2NormalizeGrad(1)(x, ops.L2Normalize(1)(x), y)
G.LayerNormGrad()(x, y, x.var(1, 0, True), x.mean(1, True), v)
G.BatchNormGrad(True)(images, more, u, v, p[0], u); G.BatchNormGrad()(images, more, u, v, p[0], u)
G.Conv2DBackpropFilter(4, 1, stride=(1, 1, 1, 1))(images, more, (4, 4, 1, 1))
G.MaxPoolGrad(2, 2)(images, ops.MaxPool(2, 2)(images), more[..., :2, :3])
G.AvgPoolGrad(3, 2, 'SAME')(images, more[..., :2, :3], more[..., :2, :3])
G.MaxPoolGradWithArgmax(2, 2)(images, more[..., :2, :3], ops.MaxPoolWithArgmax(2, 2)(images)[1])
G.ResizeBilinearGrad(True)(images, more[..., :3, :2]); G.ResizeNearestNeighborGrad()(images, (3, 2))
G.MirrorPadGrad()(images, Tensor([[0, 0], [0, 0], [1, 0], [1, 2]]))
G.SigmoidCrossEntropyWithLogitsGrad()(x, share, y); G.SmoothL1LossGrad(2.0)(x, y, z)
G.BinaryCrossEntropyGrad()(share, p / 3, s, q); G.KLDivLossGrad('none')(y, x, share)
G.NLLLossGrad()(x, s, rows, p[0], s * s); I.SiLU()(x); I.DynamicBroadcastTo()(v, Tensor([2, 4]))
I.DynamicBroadcastGradientArgs()((4, 1, 2), (3, 1)); I.ClipByNorm()(x, Tensor([2.0]))
I.ConvertToDynamic()(x)
"""

ERRORS = """
x.reshape(5, -1); ops.Reshape()(x, (-1, -1)); ops.Transpose()(c, (0, 1)); ops.Transpose()(x, (0, 0))
ops.Squeeze(2)(x); ops.ExpandDims()(x, 3); ops.Concat()((x, col)); ops.Concat()(())
ops.Stack()((x, v)); ops.Split(1, 3)(x); ops.split(x, [1, 1]); ops.Unstack(2)(x)
ops.Tile()(x, (-1, 1)); ops.BroadcastTo((3, 5))(x); ops.Slice()(x, (0, 2), (3, 3))
ops.StridedSlice()(x, (0,), (1,), (0,)); x[3]; x[0, 0, 0]; x[1.5]; x[rows + 5]; len(s)
ops.Gather()(x, rows + 5, 0); ops.Gather()(x, y, 0); ops.Gather()(x, rows, 2)
ops.GatherD()(x, 1, rows); ops.GatherNd()(v, pairs); ops.Select()(x, x, y); ops.TopK()(x, 5)
ops.Sort(2)(x); ops.OneHot()(x, 3, s, s); ops.Fill()(ms.float32, (-1,), 0); x.item()
ops.tensor_scatter_add(x, pairs, three); ops.tensor_scatter_mul(x, pairs, three)
ops.tensor_scatter_max(x, pairs + 5, v); ops.ScatterMax()(held(x), rows + 5, y)
ops.unsorted_segment_sum(x, rows, 0); ops.tril(v); ops.movedim(c, (0, 0), (1, 2))
ops.meshgrid(u, v, indexing='yx'); x.itemset(12, 1.0); ops.multinomial(c, 1)
ops.multinomial(v, 5, False); ops.DepthToSpace(3)(images); ops.hstack(x); x.take(rows, 0, 'near')
ops.MultitypeFuncGraph('f')(x); ops.HyperMap()(ops.add, (x, y), 1); ops.InvertPermutation()((0, 0))
"""

# MindSpore has no gradient for these on a CPU.
FORWARD_ONLY = """
x.tile((0, 2)); ops.broadcast_to(s, (2, 0)); x.fill_diagonal(7.0)
ops.Slice()(c, (0, 1, 2), (2, -1, 1)); ops.StridedSlice()(c, (1, -1, 0), (2, 0, 9), (1, -1, 2))
c[-1, ::-2]; ops.unique(ties[0]); ops.SegmentProd()(x, Tensor([0, 0, 2]))
"""

ROWS = [
    *calls(SHAPES),
    *calls(PICKING),
    *calls(SCATTERS),
    *values(WRITES),
    *values(CREATION),
    *values(DRAWS),
    *values(MACHINERY),
    *values(GRADIENTS),
    *errors(ERRORS),
    *values(FORWARD_ONLY),
    *calls(
        """
ops.StridedSlice(1, 2, 0, 0, 4)(c, (1, 1, 3), (2, 0, 4), (1, 1, 1))
ops.EmbeddingLookup()(x, rows, 0); ops.EmbeddingLookup()(x, rows, 1)
ops.tensor_scatter_mul(x, pairs, v); ops.inplace_add(x, y[:2], (2, 0)); ops.InplaceSub(1)(x, y[:1])
ops.inplace_update(x, y, distinct)
""",
        differs="MindSpore's gradient disagrees with finite differences",
    ),
    *values(
        "G.StridedSliceGrad()(i, (3, 8), (0, 7), (3, 0), (1, -2))",
        differs="MindSpore's gradient disagrees with finite differences",
    ),
    *errors(
        "ops.Concat()((x, i)); ops.trace(c); ops.rot90(x, 1, (0, 0))",
        differs="a bad shape or axis is a ValueError, and a bad type a TypeError",
    ),
]
