"""Making and printing tensors, gradient functions, cells, parameters, the context and `Model`."""

import contextlib
import importlib
import io
import os

import numpy as np
from differential import Raises, Value

GRID = np.arange(6, dtype=np.float32).reshape(2, 3) / 4 - 0.5
_MODULES = """
common.api common.initializer parallel._auto_parallel_context parallel._cost_model_context
"""


def pair(a, b):
    return (a * b).sum(), a + b


def run(ms, source):
    """Runs statements that are joined by `;`, and gives the value of the last."""
    nn, ops, Tensor = ms.nn, ms.ops, ms.Tensor

    class Scaled(nn.Cell):
        def __init__(self, **options):
            super().__init__(**options)
            self.w = ms.Parameter(Tensor(GRID[0] + 2), "given")
            self.fc = nn.Dense(3, 2, Tensor(GRID), "ones")
            self.frozen = ms.Parameter(Tensor([2.0]), requires_grad=False)
            self.unused = ms.Parameter(Tensor([1.0, 2.0]))
            self.unlisted = [nn.Dense(1, 1)]

        def construct(self, x, y):
            return self.fc(x * self.w * self.frozen + y * y)

    class Outer(nn.Cell):
        def __init__(self, **options):
            super().__init__(**options)
            self.inner = Scaled()
            self.chain = nn.SequentialCell(nn.ReLU(), nn.Dense(2, 2, "ones", "zeros"))
            self.more = nn.CellList([nn.BatchNorm1d(2)])

    names = {"ms": ms, "nn": nn, "ops": ops, "np": np, "Tensor": Tensor, "GRID": GRID}
    names |= {"Scaled": Scaled, "Outer": Outer, "net": Scaled(), "context": ms.context}
    names |= {"x": Tensor(GRID), "y": Tensor(GRID[::-1].copy()), "Parameter": ms.Parameter}
    names |= {"pair": pair, "name": lambda p: p.name, "__name__": __name__}
    for path in _MODULES.split():
        names[path.rpartition(".")[2]] = importlib.import_module(f"mindspore.{path}")
    *statements, last = source.split("; ")
    exec("\n".join(statements), names)
    return eval(last, names)


TENSORS = [
    "[Tensor(v) for v in (1, 1.5, True, [1, 2.5], [[True]], np.float64(1), np.uint8([1]))]",
    "Tensor([np.ones(2)]), Tensor([1.9, -1.9], ms.int32), Tensor(x, ms.float16), ms.tensor(2)",
    *(
        f"Tensor([1, 0], ms.{name}), str(ms.{name}), ms.dtype.{name} == ms.{name}"
        for kind in ("int", "uint", "float")
        for name in (f"{kind}{bits}" for bits in (8, 16, 32, 64))
        if name != "float8"
    ),
    "Tensor([2, 0], ms.bool_), Tensor([1.003], ms.bfloat16).astype(ms.float32), repr(ms.float32)",
    "ms.dtype_to_nptype(ms.int16).__name__, str(ms.pytype_to_dtype(float))",
    "x.shape, x.ndim, x.size, x.itemsize, x.nbytes, x.strides, len(x), str(x.dtype)",
    "x.numpy(), x.asnumpy(), x.tolist(), x[0, 1].item(), int(x[1, 2] * 9), bool(x[0, 2])",
    "a = np.ones(2, 'f'); t, c = Tensor.from_numpy(a), Tensor(a); a[0] = 5; t, c",
    "x.asnumpy()[0, 0] = 9; x",
    "v = x[1]; v[0] = 7; x.reshape(6)[0] = 8; x",
    "z = x; z += 1; x",
    "x[0] = 3; x[1, ::2] += 1; x[x < 0.6] = -1; x",
    "x[0, ::-2], x[None, ..., -1], x[[1, 0, 1]], x[x > 0], x[Tensor([0, 1]), Tensor([2, 0])]",
    "x.itemset((0, 1), 5.0)",
    "t = Tensor(shape=(2,), dtype=ms.float32, init=initializer.One()); t.init_data()",
    *(
        f"t = {tensor}; str(t), repr(t)"
        for tensor in ("x", "x[0]", "x[0, 0]", "x.astype(ms.float16)", "x > 0", "Tensor([1, -20])")
    ),
    "'%.2f' % x[0, 0], f'{x[0]}'",
    "ms.is_tensor(x), ms.is_tensor(GRID), ms.from_numpy(GRID)",
]

GRADIENTS = [
    *(
        f"ms.{function}(net, {arguments})(x, y)"
        for function in ("grad", "value_and_grad")
        for arguments in (
            "0",
            "(0,)",
            "(0, 1)",
            "None, net.trainable_params()",
            "None, net.w",
            "1, [net.w, net.unused]",
            "(0, 1), ms.ParameterTuple(net.trainable_params())",
            "(0, 1), [net.w], return_ids=True",
        )
    ),
    "ms.grad(pair, (0, 1))(x, y)",
    "ms.grad(pair, 1, has_aux=True)(x, y), ms.value_and_grad(pair, has_aux=True)(x, y)",
    "ms.grad(lambda a, n: a**n)(x, 3)",
    "ms.grad(lambda a, b: a)(x, y), ms.grad(lambda a, b: a, 1)(x, y)",
    "ms.grad(lambda a: a * a)(Tensor([2, 3], ms.int32))",
    "ms.grad(ms.grad(ms.grad(ops.sin)))(x)",
    "ms.grad(lambda a: a * ops.stop_gradient(a))(x)",
    "ms.grad(lambda a: a[a > 0].sum() if a.sum() > 0 else -a)(x)",
    "ms.grad(lambda a: a.max() + abs(a) + ops.relu(a))(Tensor([0.0, 2.0, 2.0]))",
    "ops.GradOperation()(net)(x, y), ops.GradOperation(get_all=True)(net)(x, y)",
    "ops.GradOperation(get_all=True)(lambda a, n, b: a * n * b)(x, 2.0, y)",
    "ops.GradOperation(True, True)(net, ms.ParameterTuple([net.w, net.frozen]))(x, y)[0]",
    "ops.GradOperation(get_by_list=True)(net, ms.ParameterTuple([net.w, net.unused]))(x, y)",
    "ops.GradOperation(sens_param=True)(pair)(x, y, (Tensor(2.0), y))",
    "ms.jit(pair)(x, y), ms.grad(ms.jit(pair), 1)(x, y)",
]

CELLS = [
    "[*map(name, net.get_parameters())], [*map(name, net.trainable_params())]",
    "[*map(name, Outer().get_parameters())], [*Outer().parameters_dict()]",
    "[*map(name, Outer(auto_prefix=False).get_parameters())]",
    "[path for path, _ in Outer().parameters_and_names()]",
    "[path for path, _ in Outer().cells_and_names()], [*Outer().name_cells()]",
    "[*map(name, Outer().get_parameters(expand=False))], [*map(name, net.untrainable_params())]",
    "net.update_parameters_name('top.'); [*map(name, net.get_parameters())]",
    "a = net.training; b = net.set_train(); a, b is net, net.fc.training",
    "net.construct(x, y), net(x, y=y)",
    "net.w = Tensor([1.0, 2.0, 3.0]); type(net.w).__name__, net.w, net(x, y)",
    "net.w.set_data(Tensor([1, 2, 3], ms.float16)); net.w.value()",
    "net.fc.to_float(ms.float16)(x), net.fc.weight",
    "repr(net.fc), repr(nn.SequentialCell(nn.ReLU(), nn.Dense(1, 2))), str(net.w)",
    "Parameter(1), Parameter(1.5), Parameter(GRID), Parameter(x).requires_grad",
    "Parameter(x, 'w', layerwise_parallel=True).layerwise_parallel",
    "p = net.w.clone(); p.set_data(p * 0); p, net.w, net.w.clone('ones')",
    "[(p.name, p) for p in ms.ParameterTuple([net.w]).clone('moment', 'zeros')]",
    "net.parallel_parameter_merge_net_dict",
    "s = nn.SequentialCell([nn.ReLU(), nn.Tanh()]); s.append(nn.Sigmoid()); len(s), s[1:](x)",
    "p = ops.Add().add_prim_attr('note', 3); p.note, p.attrs['note'], p.name, p(x, y)",
    "p = ops.MatMul().shard(((1, 1), (1, 1))); p.attrs['in_strategy'], p(x, y.T)",
    "ms.save_checkpoint(net, 'n'); d = ms.load_checkpoint('n.ckpt');"
    " d, ms.load_param_into_net(net, d)",
    "ms.save_checkpoint(net, 'm.ckpt');"
    " ms.load_param_into_net(net.fc, ms.load_checkpoint('m.ckpt'))",
]

TRAINING = [
    "o = nn.SGD(net.fc.trainable_params(), 0.1); w = nn.WithLossCell(net.fc, nn.MSELoss('none'));"
    " s = nn.TrainOneStepCell(w, o, sens=2.0); s(x, y[:, :2]), s(x, y[:, :2]), net.fc.weight",
    "nn.LossBase('sum').get_loss(x, 2.0), nn.LossBase().get_loss(x)",
    "o = nn.Optimizer(0.5, [net.w], 0.1, 4.0); o.get_lr(), o.decay_weight(o.scale_grad((x[0],)))",
    "ms.export(net, x, y, file_name='net', file_format='MINDIR');"
    " nn.GraphCell(ms.load('net.mindir'))(y, x)",
    "api._cell_graph_executor.compile(net.fc, x)[1]",
    "seen = []; hook = ops.HookBackward(lambda grads: seen.append(grads));"
    " ms.grad(lambda a: hook(a) * y)(x), seen",
    "ops.Dropout(1.0)(x)[0], np.unique(ops.Dropout(0.25)(ops.ones((99,)))[0].asnumpy())",
    "ms.value_and_grad(ops.cos)(x)",
    "ms.value_and_grad(ops.cross_entropy)(x, Tensor([2, 0], ms.int32))",
    "ms.value_and_grad(ops.binary_cross_entropy_with_logits)(x, abs(y), x[0] + 1, y[0])",
    "init = ops.prim_attr_register(lambda self, factor=2: None);"
    " p = type('Own', (ops.PrimitiveWithInfer,), {'__init__': init})(3); p.name, {**p.attrs}",
]

INITIALIZERS = [
    "Normal()",
    "Normal(2.0, 1.0)",
    "TruncatedNormal(1.0)",
    "Uniform(3.0)",
    "HeUniform()",
    "HeUniform(0.5, 'fan_out')",
    "XavierUniform(4.0)",
]


def spread(ms, source):
    """Quantiles of many draws in units of the 90% one, and the logarithm of that."""
    drawn = run(ms, f"initializer.initializer(initializer.{source}, (200, 100, 3, 3)).init_data()")
    *quantiles, unit = np.quantile(drawn.asnumpy(), [0.01, 0.3, 0.5, 0.99, 0.9])
    return np.array([*np.divide(quantiles, unit), np.log(unit)])


CONTEXT = [
    "c = _auto_parallel_context.auto_parallel_context(); c.get_device_num(), c.get_parallel_mode()",
    "c = _cost_model_context; c.set_cost_model_context(costmodel_gamma=0.5);"
    " r = c.get_cost_model_context('costmodel_gamma'); c.reset_cost_model_context(); r",
    "ms.GRAPH_MODE, ms.PYNATIVE_MODE, ms.STRICT, ms.COMPATIBLE, ms.LAX",
    "ms.get_context('mode'), ms.get_context('device_target'), context.get_context('save_graphs')",
    "ms.set_context(mode=ms.GRAPH_MODE); r = ms.get_context('mode'), net(x, y);"
    " context.set_context(mode=ms.PYNATIVE_MODE); r",
    "[context.get_auto_parallel_context(key) for key in ('parallel_mode', 'device_num',"
    " 'global_rank', 'gradients_mean', 'full_batch', 'pipeline_stages')]",
    "context.set_auto_parallel_context(device_num=8, global_rank=3, gradients_mean=True);"
    " r = [*map(context.get_auto_parallel_context, ('device_num', 'global_rank'))];"
    " context.reset_auto_parallel_context(); r, context.get_auto_parallel_context('device_num')",
    "m = context.ParallelMode; m.STAND_ALONE, m.DATA_PARALLEL, m.SEMI_AUTO_PARALLEL",
    "ms.set_algo_parameters(fully_use_devices=False);"
    " r = ms.get_algo_parameters('fully_use_devices'); ms.reset_algo_parameters(); r",
    "ms.set_seed(5); ms.get_seed()",
]

MISTAKES = [
    "Tensor([[1], [2, 3]])",
    "Tensor(None)",
    "bool(x)",
    "len(x[0, 0])",
    "x + GRID",
    "x + y.T",
    "x.reshape(4)",
    "x.sum(2)",
    "x[2]",
    "x[0, 0, 0]",
    "x[0.5]",
    "x[Tensor([2])]",
    "ops.Add()(GRID, GRID)",
    "ops.MatMul()(x, y.T.astype(ms.float16))",
    "ops.MatMul().shard([(1, 1), (1, 1)])",
    "ms.grad(net, None)",
    "ms.grad(net, -1)",
    "ms.grad(net, 'x')",
    "ms.grad(net, 2)(x, y)",
    "ms.grad(net, has_aux=True)(x, y)",
    "ms.grad(net, has_aux=1)",
    "nn.Cell()(x)",
    "net.fc = 3; net",
    "net.insert_child_to_cell('a.b', nn.ReLU())",
    "net.to_float(ms.int32)",
    "nn.SequentialCell([nn.ReLU()])[3]",
    "nn.SequentialCell([3])",
    "ms.ParameterTuple([x])",
    "Parameter(x, 3)",
    "Parameter(x, requires_grad=1)",
    "ms.set_context(colour='red')",
    "ms.set_context(mode=5)",
    "ms.set_context(mode='graph')",
    "ms.set_context(device_target='TPU')",
    "ms.get_context('colour')",
    "context.set_auto_parallel_context(parallel_mode='fast')",
    "context.set_auto_parallel_context(device_num=0)",
    "context.set_auto_parallel_context(gradients_mean=1)",
    "ms.set_dump(3)",
    "ms.set_seed(-1)",
    "ms.set_seed(1.5)",
    "ms.load_checkpoint('nowhere.ckpt')",
    "ms.save_checkpoint(3, 'three')",
    "ms.load_param_into_net(net, {'given': Parameter(x)})",
]

CHECKS = [
    "check_int(3, 3, 6), check_positive_float(0.5), check_string('a', ['a']), twice(2)",
    "check_positive_int(0)",
    "check_positive_int(True)",
    "check_positive_float(1)",
    "check_is_float(float('inf'))",
    "check_int_range(3, 0, 3, INC_LEFT)",
    "check_float_range(1, 0, 1, INC_BOTH)",
    "check_bool(1)",
    "check_string('b', ['a'])",
    "check_value_type('x', True, [int])",
    "check('x', 1, 'y', 2, EQ)",
    "check_isinstance('x', 1, str)",
    "twice((1, 2, 3))",
]


def checked(ms, source):
    try:
        return eval(source, vars(importlib.import_module("mindspore._checkparam")))
    except (TypeError, ValueError) as error:
        return type(error).__name__


def fitted(ms, sink):
    """What `Model` calls, prints, saves and scores over two epochs."""
    nn, train, calls = ms.nn, ms.train, []

    class Noting(train.Callback):
        def on_train_step_end(self, run_context):
            run = run_context.original_args()
            calls.append((run.cur_epoch_num, run.cur_step_num, run.batch_num, run.net_outputs))

    class Rows(train.Metric):
        def clear(self):
            self.count = 0

        def update(self, scores, labels):
            self.count += len(self._convert_data(labels))

        def eval(self):
            return self.count

    rng = np.random.default_rng(0)
    columns = np.float32(rng.normal(size=(9, 3))), np.int32(rng.integers(0, 6, 9))
    data = ms.dataset.NumpySlicesDataset(columns, ["x", "y"], shuffle=False).batch(3)
    net = nn.Dense(3, 6, ms.Tensor(rng.normal(size=(6, 3)), ms.float32), "zeros")
    metrics = {"all": train.Accuracy(), "rows": Rows()}
    metrics |= {"top1": train.Top1CategoricalAccuracy(), "top5": train.Top5CategoricalAccuracy()}
    optimizer = nn.Momentum(net.trainable_params(), 0.2, 0.9)
    model = train.Model(net, nn.CrossEntropyLoss(), optimizer, metrics)
    config = train.CheckpointConfig(save_checkpoint_steps=3, keep_checkpoint_max=1)
    callbacks = [Noting(), train.LossMonitor(3), train.TimeMonitor()]
    callbacks.append(train.ModelCheckpoint("fit", f"saved{sink}", config))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        model.train(2, data, callbacks, dataset_sink_mode=sink)
    lines = [line[:28].partition("time")[0] for line in printed.getvalue().splitlines()]
    (file,) = [name for name in os.listdir(f"saved{sink}") if name.endswith(".ckpt")]
    saved = ms.load_checkpoint(f"saved{sink}/{file}")
    scores = {name: float(score) for name, score in model.eval(data).items()}
    wrapper = type(model._train_network).__name__
    return calls, lines, file, saved, scores, wrapper, model.predict(ms.Tensor(columns[0]))


ROWS = [
    *(Value(run, source) for source in TENSORS + GRADIENTS + CELLS + TRAINING + CONTEXT),
    *(Value(spread, source, tolerance=0.02) for source in INITIALIZERS),
    Value(run, "x[::-1, 1:]", differs="MindSpore loses the negative step beside another slice"),
    Value(run, "ms.set_device('CPU')", differs="MindSpore refuses it once a kernel has run"),
    *(Raises(run, source) for source in MISTAKES),
    *(Value(checked, source) for source in CHECKS),
    *(Value(fitted, sink) for sink in (False, True)),
]
