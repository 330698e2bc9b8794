"""Layers and losses, for the differential suite."""

import numpy as np
from differential import Raises, Row, Value, evaluated, given, real, signature, whole

IMAGE, SIGNAL, VOLUME = real(2, 4, 5, 7), real(2, 4, 9), real(2, 2, 3, 4, 5)
TIES = whole(2, 2, 5, 7, dtype=np.float32)
EDGES = given([[-3, -1, -0.5, 0], [0.5, 1, 0.2, 3]])
STEPS, STATE, LENGTHS = real(5, 3, 2), real(4, 3, 4), given([5, 2, 1], np.int32)
QUERIES, KEYS = real(3, 2, 8), real(5, 2, 8)
HIDDEN = given(np.triu(np.ones((3, 5)), 2), bool)
AHEAD = given(np.triu(np.ones((5, 5)), 1), bool)
PADDED = given([[0, 0, 0, 1, 1], [0, 0, 0, 0, 0]], bool)
X, CHANCES = real(4, 3), real(4, 3, low=0.05, high=0.95)
SIGNS, LABELS = given(np.resize([1, -1], (4, 3))), given([2, 0, 1, 1], np.int32)
NO_KERNEL = "MindSpore has no CPU kernel"
THREE = "Tensor([0.5, 1.0, 2.0])"


def called(layer, arguments, call):
    """The source of `layer` inside a cell that passes on its `arguments` as `call` says."""
    construct = f"lambda self, {arguments}: self.inner({call})"
    members = f"{{'construct': {construct}, '__module__': 'rows'}}"
    return f"(lambda c: (setattr(c, 'inner', {layer}), c)[1])(type('C', (nn.Cell,), {members})())"


def names(text):
    return text.split()


def first_values(ms, source):
    """The logarithms of how far each parameter reaches and spreads when it is new."""
    arrays = [(p.name, np.float64(p.asnumpy())) for p in evaluated(source, ms).get_parameters()]
    return [
        (name, np.log([np.quantile(abs(a), 0.8) + 1e-3, a.std() + 1e-3]) / 4) for name, a in arrays
    ]


BASIC = [
    Row("nn.Dense(9, 2, activation='tanh')", SIGNAL),
    Row("nn.Dense(3, 2, has_bias=False)", real(3)),
    Row("nn.Dense(3, 2)", real(0, 3)),
    *(
        Row(f"nn.{name}()", given([[np.nan, -np.inf, np.inf, -90, 90]]), gradients=False)
        for name in names("Sigmoid Tanh LeakyReLU ELU")
    ),
    *(
        Row(f"nn.{source}.to_float(ms.float16)", IMAGE, tolerance=3e-2)
        for source in (
            "Dense(7, 2)",
            "Conv2d(4, 2, 2)",
            "LayerNorm((7,))",
            "BatchNorm2d(4)",
            "GELU()",
            "AvgPool2d(2)",
        )
    ),
    Row("nn.Flatten()", IMAGE),
    Row("nn.Flatten(-3, -2)", IMAGE),
    Row("nn.Identity()", X),
    Row("nn.Dropout(p=0.5)", X),
    Row("nn.Embedding(3, 5, padding_idx=1)", whole(2, 4)),
    Row("nn.Embedding(3, 5, True)", whole(2, 4)),
    Row("nn.Conv2d(4, 2, (2, 3), 2, has_bias=True)", IMAGE),
    Row("nn.Conv2d(4, 6, 2, (1, 2), 'pad', (1, 0, 2, 1), 2, 2)", IMAGE),
    Row("nn.Conv2dTranspose(4, 2, (3, 4), (2, 3), has_bias=True)", IMAGE),
    Row("nn.Conv2dTranspose(4, 2, 2, 3, 'valid')", IMAGE),
    Row("nn.Conv2dTranspose(4, 2, 3, 2, 'pad', 1, 1)", IMAGE),
    Row("ops.Conv2D(3, (2, 3), pad_mode='same', stride=2)", IMAGE, real(3, 4, 2, 3)),
    Row("ops.BiasAdd()", IMAGE, real(4)),
    *(
        Row(f"nn.{kind}Pool2d({window})", x)
        for kind, x in [("Max", TIES), ("Avg", IMAGE)]
        for window in ("2", "(3, 2), 2, 'same'", "3, 2, 'pad', 1, ceil_mode=True")
    ),
    Row("nn.BatchNorm1d(4, momentum=0.7).set_train()", SIGNAL),
    Row("nn.BatchNorm2d(4).set_train()", IMAGE),
    Row("nn.BatchNorm2d(4, 0.1, affine=False)", IMAGE),
    Row("nn.LayerNorm((5, 7), 2, 2, epsilon=0.1)", IMAGE),
    Row("ops.LayerNorm()", SIGNAL, real(4, 9), real(4, 9), gradients=False),
    Row("ops.L2Normalize(-1)", X),
    *(
        Row(f"nn.{name}()", EDGES)
        for name in names(
            "ReLU ReLU6 ELU GELU SiLU Tanh Sigmoid Softmax LogSoftmax "
            "HSigmoid Mish Softsign LogSigmoid"
        )
    ),
    *(
        Row(f"ops.{name}()", EDGES)
        for name in names("ReLU ReLU6 Elu GeLU Sigmoid Tanh Softplus Softmax LogSoftmax")
    ),
    *(Row(f"ops.{name}", EDGES) for name in names("relu gelu softmax log_softmax softplus silu")),
    *(
        Row(source, X)
        for source in ("nn.LeakyReLU()", "ops.leaky_relu", "nn.HSwish()", "nn.RReLU(0.2, 0.2)")
    ),
    Row("nn.LeakyReLU()", EDGES, differs="At the kink, MindSpore's slope is the mean of the two"),
    Row("nn.SeLU()", EDGES, gradients=False),
    Row("nn.SeLU()", X, differs="MindSpore's gradient is not the derivative"),
    Row("ops.PReLU()", IMAGE, real(4)),
    Row("nn.GELU(False)", EDGES),
    Row("nn.MSELoss()", X, real(3)),
    Row("nn.L1Loss('none')", X, X),
    Row("nn.SoftmaxCrossEntropyWithLogits(True, 'mean')", X, LABELS),
    Row("lambda x: nn.SoftmaxCrossEntropyWithLogits()(x, ops.eye(4, 3))", X),
    Row("lambda x: ops.SoftmaxCrossEntropyWithLogits()(x, ops.eye(4, 3))", X, gradients=False),
    Row("ops.SparseSoftmaxCrossEntropyWithLogits()", X, LABELS),
    Row("lambda x: ops.SigmoidCrossEntropyWithLogits()(x, ops.eye(4, 3))", X),
    Row("nn.CrossEntropyLoss()", X, LABELS),
    Row(f"nn.CrossEntropyLoss({THREE}, 1, 'sum', 0.2)", X, LABELS),
    Row("nn.CrossEntropyLoss(reduction='none')", real(2, 3, 4, 2), whole(2, 4, 2)),
    Row("nn.CrossEntropyLoss(label_smoothing=0.1)", X, CHANCES),
]

RECURRENT = [
    *(Row(f"nn.{kind}(2, 4)", STEPS) for kind in ("LSTM", "GRU", "RNN")),
    Row("nn.RNN(2, 4, 2, nonlinearity='relu', has_bias=False)", STEPS),
    Row("nn.LSTM(2, 4, 2, batch_first=True, bidirectional=True, dropout=0.5)", STEPS),
    Row("nn.GRU(2, 4, 2, bidirectional=True)", STEPS, STATE, LENGTHS),
    Row("nn.RNN(2, 4, 4)", STEPS, STATE, LENGTHS),
    Row(
        called("nn.LSTM(2, 4, 2, bidirectional=True)", "x, h, c, n", "x, (h, c), n"),
        *(STEPS, STATE, STATE, LENGTHS),
    ),
    Row(called("nn.LSTMCell(3, 3)", "x, h, c", "x, (h, c)"), X, X, X),
    Row("nn.GRUCell(3, 3)", X, X),
    Row("nn.RNNCell(3, 3, False, 'relu')", X, X),
]

ATTENTION = [
    Row("nn.MultiheadAttention(8, 2)", QUERIES, KEYS, KEYS),
    Row("nn.MultiheadAttention(8, 2, has_bias=False)", real(3, 8), real(5, 8), real(5, 8)),
    Row(
        "nn.MultiheadAttention(8, 4, kdim=3, vdim=2, batch_first=True)",
        QUERIES,
        real(3, 4, 3),
        real(3, 4, 2),
    ),
    *(
        Row(
            called(f"nn.MultiheadAttention(8, 2{options})", "q, k, p, m", f"q, k, k, p, {call}"),
            QUERIES,
            KEYS,
            *masks,
        )
        for options, call, masks in [
            ("", "True, m, False", (PADDED, HIDDEN)),
            ("", "False, m", (real(2, 5), real(4, 3, 5))),
            (", add_bias_kv=True, add_zero_attn=True", "True, m", (PADDED, HIDDEN)),
        ]
    ),
    Row("nn.TransformerEncoderLayer(8, 2, 6)", KEYS, AHEAD, PADDED),
    Row(
        "nn.TransformerEncoderLayer(8, 2, 6)",
        KEYS,
        real(5, 5),
        PADDED,
        differs="Beside a float mask, MindSpore adds a bool padding mask as 0 and 1",
    ),
    Row("nn.TransformerDecoderLayer(8, 2, 6, activation='gelu', norm_first=True)", QUERIES, KEYS),
    Row("nn.Transformer(8, 2, 2, 2, 6)", KEYS, QUERIES, AHEAD, real(3, 3), HIDDEN, PADDED),
]

WINDOWS = [
    Row("nn.Conv1d(4, 6, 3, 2, has_bias=True)", SIGNAL),
    Row("nn.Conv1d(4, 6, 2, pad_mode='pad', padding=2, dilation=2, group=2)", SIGNAL),
    Row("lambda x, w, b: ops.conv1d(x, w, b, 2, 'pad', 1)", SIGNAL, real(3, 4, 2), real(3)),
    Row("nn.Conv1dTranspose(4, 2, 3, 2, has_bias=True)", SIGNAL),
    Row("nn.Conv1dTranspose(4, 2, 4, 2, 'pad', 1)", SIGNAL),
    Row("nn.Conv1dTranspose(4, 2, 2, 3, 'valid')", SIGNAL),
    Row("nn.Conv2dTranspose(4, 2, 4, 2, 'pad', 1)", IMAGE),
    Row("nn.MaxPool1d(3, 2)", SIGNAL),
    Row("nn.MaxPool1d(4, 2, 'same')", SIGNAL),
    Row("nn.MaxPool1d(3, 2, 'pad', 1, 2, ceil_mode=True)", SIGNAL),
    Row("nn.MaxPool1d(3, 2, 'pad', 1, return_indices=True)", SIGNAL),
    Row("nn.AvgPool1d(3, 2)", SIGNAL),
    Row("nn.AvgPool1d(4, 2, 'same')", SIGNAL),
    Row("nn.AvgPool1d(4, 2, 'pad', 1, True, False)", SIGNAL),
    Row("lambda x: ops.avg_pool1d(x, 3, 2, 1)", SIGNAL),
    Row("nn.AdaptiveAvgPool1d(4)", real(2, 3, 12)),
    Row("nn.AdaptiveMaxPool1d(4)", real(2, 3, 12)),
    Row("lambda x: (ops.adaptive_avg_pool1d(x, 4), ops.adaptive_max_pool1d(x, 4))", real(2, 3, 8)),
    *(Row(f"nn.AdaptiveAvgPool2d({size})", IMAGE) for size in (1, (3, 4), (None, 9))),
    Row("nn.AdaptiveAvgPool3d((2, 3, 2))", VOLUME),
    Row("nn.AdaptiveMaxPool2d((3, 4))", IMAGE),
    Row("nn.AdaptiveMaxPool2d((1, 7), True)", TIES),
    Row("nn.AdaptiveMaxPool2d((2, 3), True)", TIES),
]

VOLUMES = [
    Row("nn.Conv3d(2, 3, (2, 3, 2), 2, has_bias=True)", VOLUME),
    Row("nn.Conv3d(2, 4, 2, pad_mode='pad', padding=(1, 0, 2, 1, 0, 1), dilation=2)", VOLUME),
    Row("nn.Conv3d(2, 4, 2, (1, 2, 1), 'valid', group=2)", VOLUME),
    Row("lambda x, w: ops.conv3d(x, w, None, 1, 'pad', (1, 0, 2))", VOLUME, real(3, 2, 2, 1, 3)),
    Row("ops.Conv3D(3, (2, 1, 3), pad_mode='same', stride=2)", VOLUME, real(3, 2, 2, 1, 3)),
    Row("nn.Conv3dTranspose(2, 3, (3, 4, 2), 2, has_bias=True)", VOLUME),
    Row("nn.Conv3dTranspose(2, 3, (3, 2, 2), (2, 3, 1), 'valid')", VOLUME),
    Row("nn.Conv3dTranspose(2, 3, 3, 2, 'pad', 1, output_padding=1)", VOLUME),
    Row("nn.MaxPool3d(2, (1, 2, 2))", VOLUME),
    Row("nn.MaxPool3d((2, 3, 2), 2, 'same')", VOLUME),
    Row("nn.MaxPool3d(2, 2, 'pad', 1, return_indices=True)", VOLUME),
    Row("lambda x: ops.max_pool3d(x, 2, None, 0, 1, True, True)", whole(2, 2, 3, 4, 5, dtype="f")),
    Row("ops.MaxPool3D(2, 2, 'pad', 1)", VOLUME),
    Row("nn.AvgPool3d(2, (1, 2, 2))", VOLUME),
    Row("nn.AvgPool3d((2, 3, 2), 2, 'same')", VOLUME),
    Row("nn.AvgPool3d(3, 2, 'pad', 1, True, False)", VOLUME),
    Row("lambda x: ops.avg_pool3d(x, 3, 2, 1, True)", VOLUME),
    Row("ops.AvgPool3D(2, divisor_override=3)", VOLUME),
    Row("nn.AdaptiveMaxPool3d((2, 3, 2), True)", VOLUME),
]

GRID = real(2, 3, 4, 2, low=-1.6, high=1.6)
PLACES = [
    Row("ops.MaxPoolWithArgmaxV2(3, 2, 1)", IMAGE),
    Row(
        "lambda x: nn.MaxUnpool2d(2)(*ops.max_pool2d(x, 2, return_indices=True))", real(2, 2, 4, 6)
    ),
    Row(
        "lambda x: ops.max_unpool2d(*ops.max_pool2d(x, 2, 2, 0, 1, True), 2, 2, 0, x.shape)", IMAGE
    ),
    Row("lambda x: nn.MaxUnpool1d(3, 3)(*nn.MaxPool1d(3, 3, 'pad', 0, 1, True)(x))", SIGNAL),
    Row(
        "lambda x: nn.MaxUnpool3d(2)(*ops.max_pool3d(x, 2, return_indices=True))",
        real(2, 2, 2, 4, 6),
    ),
    Row("nn.LPPool1d(2, 3, 2)", SIGNAL),
    Row("nn.LPPool2d(3, (2, 3), ceil_mode=True)", real(2, 2, 5, 7, low=0.1)),
    Row("lambda x: ops.unfold(x, (2, 3), (2, 1), (1, 0), 2)", IMAGE),
    Row("lambda x: ops.fold(x, Tensor([4, 3]), 2, 1, (1, 0), (2, 1))", real(2, 8, 6)),
    Row("nn.Unfold([1, 2, 3, 1], [1, 2, 2, 1], [1, 2, 1, 1], 'same')", IMAGE, differs=NO_KERNEL),
    *(
        Row(f"lambda x, g: ops.grid_sample(x, g, '{mode}', '{outside}', {corners})", IMAGE, GRID)
        for mode in ("bilinear", "nearest")
        for outside in ("zeros", "border", "reflection")
        for corners in (False, True)
    ),
    Row("ops.grid_sample", VOLUME, real(2, 2, 1, 3, 3, low=-1.2, high=1.2)),
    Row("lambda t: ops.affine_grid(t, (2, 1, 3, 4))", real(2, 2, 3)),
    Row("lambda t: ops.affine_grid(t, (2, 1, 2, 3, 4), True)", real(2, 3, 4)),
]

COMBINED = [
    Row("nn.BiDense(3, 5, 2)", real(2, 4, 3), real(2, 4, 5)),
    Row(
        "nn.Conv2dBnAct(4, 2, 3, has_bn=True, activation='leakyrelu', alpha=0.1).set_train()", IMAGE
    ),
    Row("nn.DenseBnAct(3, 2, has_bn=True, activation='relu')", X),
    Row("nn.TimeDistributed(nn.Dense(9, 2), 1)", SIGNAL),
    Row("nn.TimeDistributed(nn.Conv1d(5, 2, 3), 1, 0)", IMAGE),
    Row("nn.TimeDistributed(nn.Conv1d(5, 2, 3), 0, 1)", IMAGE),
    Row("nn.ChannelShuffle(2)", real(2, 6, 2, 3)),
    Row("nn.Norm(0, True)", X),
    Row("lambda x: (nn.Tril()(x, -1), nn.Triu()(x))", X),
    *(
        Row(source, IMAGE, IMAGE, differs="It fails in MindSpore")
        for source in ("nn.PSNR()", "nn.SSIM(1.0, 3)")
    ),
    Row("ops.Dense()", SIGNAL, real(2, 9), real(2)),
    Row("ops.DepthwiseConv2dNative(2, 3, stride=2)", IMAGE, real(2, 4, 3, 3), differs=NO_KERNEL),
    Row("ops.AdaptiveMaxPool2D((2, 3))", IMAGE),
    Row("ops.GridSampler2D('nearest', 'border', True)", IMAGE, GRID),
    *(
        Row(f"lambda x: ops.ResizeNearestNeighborV2({flags})(x, (8, 3))", IMAGE)
        for flags in ("True", "False, True")
    ),
    Row("lambda x: nn.ResizeBilinear()(x, None, 2, True)", IMAGE, differs="MindSpore 2 removed it"),
    Row("nn.Moments((0, 2))", SIGNAL),
    Row("nn.L1Regularizer(0.5)", X),
    Row("nn.LRN(1, 2.0, 0.5, 0.75)", IMAGE),
]

RESIZING = [
    Row("nn.Upsample((8, 3))", IMAGE),
    Row("nn.Upsample(13)", SIGNAL),
    Row("nn.Upsample(scale_factor=1.5)", VOLUME),
    Row("nn.Upsample(scale_factor=2.0, recompute_scale_factor=True)", IMAGE),
    Row("nn.Upsample((8, 3), mode='nearest-exact')", IMAGE),
    Row("nn.Upsample((8, 3), mode='area')", IMAGE),
    Row("nn.Upsample(4, mode='area')", real(2, 3, 12)),
    *(
        Row(f"nn.Upsample({size}, mode='{mode}', align_corners={corners})", x)
        for corners in (False, True)
        for mode, size, x in [
            ("linear", 13, SIGNAL),
            ("bilinear", (8, 3), IMAGE),
            ("trilinear", (5, 1, 7), VOLUME),
        ]
    ),
    # MindSpore looks the cubic weights up in a table of 1024 steps.
    *(
        Row(f"nn.Upsample((8, 3), None, 'bicubic', {corners})", IMAGE, tolerance=1e-2)
        for corners in (False, True)
    ),
    Row("nn.Upsample(scale_factor=1.7, mode='trilinear')", VOLUME),
    *(
        Row(f"lambda x: ops.ResizeBilinearV2({flags})(x, (8, 3))", IMAGE)
        for flags in ("", "True", "False, True")
    ),
    *(Row(f"ops.ResizeNearestNeighbor((9, 3), {flags})", IMAGE) for flags in ("False", "True")),
    Row("nn.PixelShuffle(2)", IMAGE),
    Row("nn.PixelUnshuffle(2)", real(2, 3, 4, 6)),
]

PADDING = [
    *(
        Row(f"nn.Pad(((1, 2), (0, 2)), '{mode}')", X)
        for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
    ),
    *(
        Row(f"lambda x: ops.pad(x, (2, 1, 0, 3), '{mode}')", IMAGE)
        for mode in ("reflect", "replicate", "circular")
    ),
    Row("lambda x: ops.pad(x, (-1, 2, 1, -2), value=1.5)", IMAGE),
    Row("lambda x: ops.pad(x, (-1, 2), 'replicate')", SIGNAL),
    Row("lambda x: ops.pad(x, [1, 1])", whole(2, 3)),
    Row("lambda x: ops.PadV3('edge', False)(x, (1, 2, 0, 3))", IMAGE),
    Row("lambda x: ops.PadV3()(x, (1, 2), Tensor(1.5))", X),
    Row("nn.ConstantPad1d((1, 2), 0.5)", SIGNAL),
    Row("nn.ConstantPad2d((-1, 1, 0, 2), 0.5)", IMAGE),
    Row("nn.ConstantPad3d(1, 2)", VOLUME),
    Row("nn.ZeroPad2d((1, 0, 2, 3))", IMAGE),
    *(
        Row(f"nn.{kind}Pad{count}d({(1, 2, 0, 3, 2, 1)[: 2 * count]})", x)
        for kind in ("Reflection", "Replication")
        for count, x in enumerate((SIGNAL, IMAGE, VOLUME), 1)
    ),
]

NORMS = [
    Row("nn.GroupNorm(2, 4)", IMAGE),
    Row("nn.GroupNorm(1, 4, affine=False)", SIGNAL),
    Row("nn.BatchNorm3d(2).set_train()", VOLUME),
    Row("ops.rms_norm", X, real(3), differs=NO_KERNEL),
    Row("nn.InstanceNorm2d(4)", IMAGE, differs=NO_KERNEL),
    Row("nn.Unflatten(-2, (2, 2))", SIGNAL),
    Row("nn.ClipByNorm()", X, given([1.5]), gradients=False),
    Row(
        "nn.ClipByNorm(1)",
        X,
        given([1.5]),
        gradients=False,
        differs="MindSpore's rows do not end at that norm",
    ),
    Row(
        "lambda x: ops.clip_by_norm(x, 2.0, 1.0)",
        X,
        differs="MindSpore leaves this matrix unclipped",
    ),
    Row("nn.Dropout2d(0.5)", IMAGE),
    *(
        Row(f"lambda *x: ops.clip_by_global_norm(x, {limit})", X, SIGNAL, gradients=False)
        for limit in (1.0, 99.0)
    ),
    *(
        Row(f"lambda *x: ops.clip_by_norm(x, 2.0, {order})", X, SIGNAL)
        for order in (2.0, "float('inf')")
    ),
]

ACTIVATIONS = [
    Row(f"nn.{source}", EDGES)
    for source in names(
        "CELU(0.5) FastGelu() Tanhshrink() GLU() GLU(0) "
        "Softmin(0) Hardtanh() HShrink() SoftShrink() Threshold(0.5,9.0) PReLU(4)"
    )
] + [Row("nn.Softmax2d()", IMAGE)]

LOSSES = [
    Row("nn.SmoothL1Loss()", X, X),
    Row("nn.SmoothL1Loss(0.5, 'mean')", X, X),
    Row("nn.HuberLoss('sum', 0.5)", X, real(3)),
    Row("nn.RMSELoss()", X, X),
    Row("nn.MAELoss()", X, X),
    Row("lambda x: nn.BCELoss()(x, Tensor(np.eye(4, 3), ms.float32))", CHANCES),
    Row("lambda x, y: nn.BCELoss(y + 1, 'none')(x, y)", CHANCES, CHANCES, gradients=False),
    Row("nn.BCELoss(reduction='none')", given([0, 0, 1, 1]), given([0, 1, 0, 1]), gradients=False),
    Row(f"lambda x: nn.BCEWithLogitsLoss('sum', {THREE}, {THREE})(x, ops.eye(4, 3))", X),
    Row("nn.BCEWithLogitsLoss()", X, CHANCES),
    Row("nn.NLLLoss()", X, LABELS),
    Row(f"nn.NLLLoss({THREE}, 1)", X, LABELS),
    Row("nn.NLLLoss(reduction='none')", real(2, 3, 4, 2), whole(2, 4, 2)),
    Row(f"lambda x, y: ops.nll_loss(x, y, {THREE}, 0, 'mean', 0.2)", X, LABELS),
    *(
        Row(f"lambda x: nn.KLDivLoss('{reduction}')(x, ops.eye(4, 3) / 2)", X)
        for reduction in ("mean", "batchmean", "none")
    ),
    Row("nn.GaussianNLLLoss(full=True)", X, X, real(4, low=0.1)),
    Row("nn.PoissonNLLLoss(full=True)", X, whole(4, 3, high=5)),
    Row("nn.PoissonNLLLoss(False)", CHANCES, CHANCES),
    Row("nn.DiceLoss()", CHANCES, CHANCES),
    Row(f"nn.FocalLoss({THREE})", X, whole(4, 1)),
    Row("nn.FocalLoss(reduction='none')", real(2, 3, 4), real(2, 3, 4, low=0, high=1)),
    Row("nn.SoftMarginLoss()", X, SIGNS, differs=NO_KERNEL),
    Row(f"nn.MultiLabelSoftMarginLoss({THREE}, 'none')", X, CHANCES),
    Row("nn.MarginRankingLoss(0.3)", X, X, SIGNS),
    Row("nn.HingeEmbeddingLoss(0.5)", X, SIGNS, gradients=False),
    Row(f"nn.MultiMarginLoss(2, 0.5, 'none', {THREE})", X, given([2, 0, 1, 1], np.int64)),
    Row("lambda x, y: nn.MultiClassDiceLoss(ignore_indiex=1)(x, y)", X, CHANCES),
    Row("ops.L2Loss()", X),
    Row(f"lambda x, y: ops.NLLLoss('sum', 0)(x, y, {THREE})", X, LABELS, gradients=False),
    Row(f"lambda x: ops.BCEWithLogitsLoss()(x, ops.eye(4, 3), {THREE}, {THREE})", X),
    Row("ops.InTopK(2)", whole(4, 3, dtype="f"), LABELS, gradients=False),
    *(
        Row(
            f"lambda x, y: nn.CTCLoss({options})(ops.log_softmax(x), y, "
            f"Tensor([6, 4, 3]), Tensor({lengths}))",
            real(6, 3, 4),
            given([[1, 1, 2], [2, 1, 0], [2, 2, 2]], np.int32),
        )
        for options, lengths in [
            ("", (3, 2, 0)),
            ("3, 'none'", (3, 3, 2)),
            ("0, 'sum'", (3, 1, 2)),
        ]
    ),
    Row("nn.CosineEmbeddingLoss(-0.2, 'none')", X, X, given([1, -1, -1, 1], np.int32)),
    Row("nn.TripletMarginLoss(swap=True, reduction='none')", X, X, X, differs=NO_KERNEL),
]

SIGNATURES = """
    nn.LSTMCell nn.GRUCell nn.RNNCell nn.MultiheadAttention nn.Transformer nn.TransformerEncoder
    nn.TransformerEncoderLayer nn.TransformerDecoder nn.TransformerDecoderLayer nn.Conv1d
    nn.Conv1dTranspose nn.MaxPool1d nn.AvgPool1d nn.AdaptiveMaxPool2d nn.Upsample nn.Pad
    nn.GroupNorm nn.InstanceNorm2d nn.Dropout2d nn.CELU nn.RReLU nn.Hardtanh nn.HShrink
    nn.SoftShrink nn.SmoothL1Loss nn.HuberLoss nn.BCELoss nn.BCEWithLogitsLoss nn.NLLLoss
    nn.KLDivLoss nn.GaussianNLLLoss nn.PoissonNLLLoss nn.FocalLoss nn.TripletMarginLoss
    ops.pad ops.interpolate ops.conv1d ops.avg_pool1d ops.group_norm ops.smooth_l1_loss
    ops.huber_loss ops.binary_cross_entropy ops.nll_loss ops.kl_div ops.triplet_margin_loss
    ops.clip_by_norm ops.clip_by_global_norm nn.Conv3d nn.Conv3dTranspose nn.MaxPool3d nn.AvgPool3d
    nn.LPPool2d nn.MaxUnpool2d nn.Unfold nn.BiDense nn.Conv2dBnAct nn.DenseBnAct nn.CTCLoss
    nn.MultiMarginLoss ops.conv3d ops.conv3d_transpose ops.max_pool3d ops.avg_pool3d ops.unfold
    ops.fold ops.grid_sample ops.affine_grid ops.ctc_loss ops.max_unpool2d ops.gumbel_softmax
    nn.Dense nn.Conv2d nn.Conv2dTranspose nn.MaxPool2d nn.AvgPool2d nn.BatchNorm2d nn.LayerNorm
    nn.Dropout nn.Embedding nn.PReLU nn.CrossEntropyLoss ops.conv2d ops.cross_entropy
"""

STARTS = [
    "nn.LSTM(64, 100)",
    "nn.GRUCell(64, 100)",
    "nn.Conv1d(64, 300, 3, has_bias=True)",
    "nn.Conv1dTranspose(64, 300, 3, has_bias=True)",
    "nn.Dense(64, 300)",
    "nn.Conv2d(16, 300, 3, has_bias=True)",
    "nn.Conv2dTranspose(16, 300, 3, has_bias=True)",
    "nn.Conv3d(8, 300, 2, has_bias=True)",
    "nn.Conv3dTranspose(8, 300, 2, has_bias=True)",
    "nn.BiDense(9, 30, 300)",
    "nn.Embedding(100, 100)",
    "nn.MultiheadAttention(256, 4, add_bias_kv=True)",
    "nn.Transformer(256, 4, 1, 1, 300)",
    "nn.InstanceNorm2d(3)",
    "nn.CellDict({'a': nn.Dense(300, 300), 'b': nn.GroupNorm(1, 3)})",
]

PRINTED = [
    "SequentialCell(nn.Flatten(), nn.Dense(3, 2), nn.ReLU(), nn.Dropout(p=0.1))",
    "MaxPool2d(2, 2)",
    "BatchNorm2d(2)",
    "GroupNorm(1, 2)",
    "Embedding(3, 2)",
]

ERRORS = [
    "nn.Dense(0, 2)",
    "nn.Dense(2, 2)(ops.ones((1, 3)))",
    "nn.Conv2d(2, 2, 3, padding=1)",
    "nn.Conv3d(2, 2, (3, 3))",
    "nn.BatchNorm2d(2)(ops.ones((2, 2)))",
    "nn.LayerNorm(3)",
    "nn.Dropout(p=1.0)",
    "nn.MaxPool2d(2, pad_mode='full')",
    "nn.Embedding(3, 2, padding_idx=5)",
    "nn.LSTM(2, 0)",
    "nn.LSTM(2, 3, dropout=1.0)",
    "nn.GRU(2, 3, has_bias=1)",
    "nn.RNN(2, 3, nonlinearity='gelu')",
    "nn.LSTM(2, 3)(ops.ones((1, 1, 2)), ops.ones((1, 1, 3)))",
    "nn.GRU(2, 3)(ops.ones((1, 1, 2), ms.int32))",
    "nn.MultiheadAttention(8, 3)",
    "nn.GroupNorm(3, 4)",
    "nn.Conv1d(2, 2, 3)(ops.ones((2, 5)))",
    "nn.Pad([(1, 1)])",
    "nn.Pad(((1, 1),), 'EDGE')",
    "nn.BCELoss(reduction='all')",
    "nn.CellDict({'a.b': nn.ReLU()})",
    "nn.CellDict({'a': 1})",
    "ops.interpolate(ops.ones((1, 1, 2, 2)))",
]

ROWS = [
    *BASIC,
    *RECURRENT,
    *ATTENTION,
    *WINDOWS,
    *VOLUMES,
    *PLACES,
    *COMBINED,
    *RESIZING,
    *PADDING,
    *NORMS,
    *ACTIVATIONS,
    *LOSSES,
    *(Value(signature, source) for source in SIGNATURES.split()),
    *(Value(first_values, source, tolerance=0.04) for source in STARTS),
    *(Value(f"repr(nn.{source})") for source in PRINTED),
    *map(Raises, ERRORS),
]
