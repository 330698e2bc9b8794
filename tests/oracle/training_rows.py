"""Optimizers, schedules and mixed precision, for the differential suite."""

from importlib import import_module

import numpy as np
from differential import Raises, Row, Value, evaluated, real, signature

GROUPS = "[{'params': w[:1], 'lr': 0.3, 'weight_decay': 0.2}, {'params': w[1:]}]"
NO_KERNEL = "MindSpore has no CPU kernel"
UNSHARED = ("learning_rate", "afactor_step", "fake_", "Parameter")
NET = "nn.SequentialCell(nn.Dense(3, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Dense(4, 2))"


def steps(ms, source):
    """The weights and the state, by name, after four steps. One weight starts at zero."""
    rng = np.random.default_rng(0)
    starts = {"w": rng.normal(size=(2, 16)), "gamma": rng.normal(size=3), "b": np.zeros(2)}
    weights = [ms.Parameter(ms.Tensor(start, ms.float32), name) for name, start in starts.items()]
    optimizer = evaluated(f"lambda w: nn.{source}", ms)(weights)
    for _ in range(4):
        optimizer(tuple(ms.Tensor(rng.normal(size=w.shape), ms.float32) for w in weights))
    held = {p.name: p for p in [*weights, *optimizer.get_parameters()]}
    return [(name, held[name]) for name in sorted(held) if not name.startswith(UNSHARED)]


def grouped_steps(ms, source, scheduler="ConstantLR(o, 1.0)", metrics=((),) * 4):
    """The weights and the rates, after each of some steps of `experimental.optim`."""
    optim, rng = import_module("mindspore.experimental.optim"), np.random.default_rng(0)
    w = [ms.Parameter(ms.Tensor(rng.normal(size=3), ms.float32), name) for name in "ab"]
    groups = [{"params": w[:1], "lr": 0.3, "weight_decay": 0.2}, {"params": w[1:]}]
    optimizer = eval(source, vars(optim), {"g": groups})
    schedule, seen = eval(scheduler, {**vars(optim.lr_scheduler), "o": optimizer}), []
    for metric in metrics:
        optimizer(tuple(ms.Tensor(rng.normal(size=3), ms.float32) for _ in w))
        schedule.step(*metric)
        seen.append([x + 0 for x in (*w, *schedule.get_last_lr())])
    return seen


def hooked(ms, kind, hook):
    """What a hook on the middle cell sees, and what it does to the output and the gradient."""
    net, seen = evaluated("nn.SequentialCell(nn.Tanh(), nn.Sigmoid(), nn.Tanh())", ms), []
    replace = eval(hook)

    def watch(cell, *passing):
        seen.append([cell.cls_name, passing])
        return replace(*passing)

    handle, x = getattr(net[1], f"register_{kind}_hook")(watch), ms.Tensor([0.5, -1.0])
    with_hook = ms.value_and_grad(net)(x)
    handle.remove()
    return with_hook, ms.value_and_grad(net)(x), seen


def custom_gradient(ms, result):
    """The gradients of two inputs and a weight, where `bprop` returns `result`."""

    class Product(ms.nn.Cell):
        def __init__(self):
            super().__init__()
            self.w = ms.Parameter(ms.Tensor([2.0, 3.0]))
            if "{" in result:
                self.internal_params = [self.w]

        def construct(self, x, y):
            return x * y * self.w

        def bprop(self, x, y, out, dout):
            return eval(result)

    cell = Product()
    return ms.grad(cell, (0, 1), [cell.w])(ms.Tensor([1.0, 4.0]), ms.Tensor([5.0, 6.0]))


def rates(ms, source):
    schedule = evaluated(f"nn.{source}", ms)
    return [schedule(ms.Tensor([step], ms.int32)) for step in range(10)]


OVERFLOWS = [False, False, False, True, False, True, True, True, True, False, False]


def scaler(ms):
    dynamic, seen = ms.amp.DynamicLossScaler(4, 2, 2), []
    for overflow in OVERFLOWS:
        dynamic.adjust(ms.Tensor(not overflow))
        pair = dynamic.scale(ms.Tensor([1.5], ms.float16)), dynamic.unscale((ms.Tensor(3.0),))
        seen.append([pair, dynamic.counter + 0])
    return seen


def update_cell(ms):
    cell, scale = ms.nn.DynamicLossScaleUpdateCell(4.0, 2, 2), ms.Parameter(4.0, "scale")
    seen = [(cell(scale, ms.Tensor(overflow)), scale + 0) for overflow in OVERFLOWS]
    return seen, [(p.name, p) for p in cell.get_parameters()]


def manager(ms):
    dynamic = ms.amp.DynamicLossScaleManager(4, 2, 2)
    return [(dynamic.update_loss_scale(each), dynamic.get_loss_scale()) for each in OVERFLOWS]


def model(ms, level):
    rng, net = np.random.default_rng(0), evaluated(NET, ms)
    for weight in net.trainable_params():
        weight.set_data(ms.Tensor(rng.normal(size=weight.shape), ms.float32))
    optimizer = ms.nn.SGD(net.trainable_params(), 0.1, loss_scale=8.0)
    fixed = ms.amp.FixedLossScaleManager(8.0, drop_overflow_update=False)
    step = ms.amp.build_train_network(
        net, optimizer, ms.nn.MSELoss(), level, loss_scale_manager=fixed
    )
    x, y = (ms.Tensor(rng.normal(size=(8, width)), ms.float32) for width in (3, 2))
    return [step(x, y) for _ in range(3)], [(p.name, p) for p in net.get_parameters()]


def applied(ms, source, arguments):
    """The three held tensors `w`, `a` and `b` after two calls of a primitive."""
    rng = np.random.default_rng(0)
    w, a, b, g = (ms.Parameter(np.float32(rng.uniform(0.1, 1, 4)), name) for name in "wabg")
    call = evaluated(f"lambda w, a, b, g: ops.{source}({arguments})", ms)
    for _ in range(2):
        call(w, a, b, g * 2)
    return w, a, b


def scored(ms, source, *shapes):
    """A metric of random scores and of labels below 3, or of scores alone."""
    rng, metric = np.random.default_rng(0), evaluated(f"ms.train.{source}", ms)
    scores, labels = rng.integers(0, 5, shapes[0]) / 4 + 0.1, rng.integers(0, 3, shapes[-1])
    return metric(*[ms.Tensor(scores), ms.Tensor(labels)][: len(shapes)])


def state(ms):
    net = evaluated(NET, ms)
    net[0].register_buffer("seen", ms.Tensor([1.0]))
    net[0].register_buffer("cache", ms.Tensor([2.0]), persistent=False)
    partial = net.load_state_dict({"0.seen": ms.Tensor([3.0]), "other": ms.Tensor(1)}, False)
    names = [name for name, _ in net.named_buffers("net")]
    return (
        [*net.state_dict()],
        [*partial],
        names,
        net.get_buffer("0.seen"),
        net.get_sub_cell("2").cls_name,
    )


PRIMITIVES = {
    "ApplyGradientDescent()": "w, 0.1, g",
    "ApplyAdagrad()": "w, a, 0.1, g",
    "ApplyRMSProp()": "w, a, b, Tensor(0.1), g, 0.9, 0.5, 0.01",
    "ApplyFtrl()": "w, a, b, g, 0.1, 0.0, 0.2, -0.5",
    "Adam()": "w, a, b, 0.8, 0.9, 0.1, 0.9, 0.99, 0.01, g",
    "AdamWeightDecay()": "w, a, b, 0.1, 0.9, 0.99, 0.01, 0.2, g",
    "SGD(0.1, 0.2)": "w, g, Tensor(0.1), a, Tensor(0.9), b",
}

METRICS = [
    *(
        (f"{name}()", (30, 3), (30,))
        for name in ("Accuracy", "Precision", "Recall", "F1", "Top1CategoricalAccuracy")
    ),
    ("ROC(pos_label=2)", (30,), (30,)),
    ("Dice()", (4, 3), (4, 3)),
    ("MSE()", (4, 3), (4, 3)),
    ("Perplexity(1)", (30, 3), (30,)),
    ("ConfusionMatrix(3, 'target')", (30, 3), (30,)),
    ("CosineSimilarity()", (4, 3)),
    ("CosineSimilarity('dot', 'mean', False)", (4, 3)),
]
SENTENCES = "[[*'abcab'], [*'bcc']], [[[*'abcabd'], [*'cab']], [[*'bcbc']]]"

OPTIMIZERS = [
    "AdamWeightDecay(w, 0.1, weight_decay=0.1)",
    f"AdamWeightDecay({GROUPS}, [0.1, 0.2, 0.3, 0.1], weight_decay=0.05)",
    "AdamWeightDecay(w, nn.WarmUpLR(0.1, 3), weight_decay=nn.WarmUpLR(0.5, 2))",
    "SGD(w, 0.1, 0.9, 0.1, 0.05)",
    f"SGD({GROUPS}, 0.1, 0.9, nesterov=True)",
    f"Momentum({GROUPS}, nn.WarmUpLR(0.1, 3), 0.9, loss_scale=2.0)",
    "Adam(w, 0.1, weight_decay=0.1)",
    f"Adam({GROUPS}, 0.1, use_nesterov=True)",
    "RMSProp(w, momentum=0.5, weight_decay=0.1, loss_scale=4.0)",
    f"RMSProp({GROUPS}, centered=True, momentum=0.5, epsilon=0.01)",
    "Adagrad(w, 0.2, 0.1, weight_decay=0.1)",
    "Adadelta(w, epsilon=0.01, weight_decay=0.1)",
    "AdaMax(w, 0.1, weight_decay=0.1)",
    "FTRL(w, learning_rate=0.1, l2=0.1, weight_decay=0.1)",
    "FTRL(w, learning_rate=0.1, lr_power=-0.3)",
    "Adam(w, 0.1, beta2=0.5, use_amsgrad=True)",
    f"ASGD({GROUPS}, 0.1, 0.05, t0=1.0)",
    "Rprop(w, 0.1, step_sizes=(0.06, 0.13))",
    "ProximalAdagrad(w, learning_rate=0.1, l1=0.5, l2=0.2)",
    "AdaFactor(w)",
    "AdaFactor(w, 0.1, beta1=0.0, relative_step=False, weight_decay=0.1)",
    "LazyAdam(w, 0.1, weight_decay=0.1)",
]

OTHERWISE = {
    "Momentum([{'params': w, 'grad_centralization': True}], 0.1, 0.9)": NO_KERNEL,
    "LARS(nn.Momentum(w, 0.1, 0.9, 0.1), coefficient=0.1)": NO_KERNEL,
    "FTRL(w, learning_rate=0.1, l1=0.5)": "On a CPU, MindSpore's `l1` enlarges positive weights",
    "Lamb(w, 0.1)": NO_KERNEL,
    "Adagrad(w, update_slots=False)": "MindSpore's CPU kernel always updates them",
    "AdamWeightDecay([{'params': w, 'grad_centralization': True}])": "MindSpore ignores the key",
}

SCHEDULES = [
    *(
        f"{kind}DecayLR(0.1, 0.5, 3, {is_stair})"
        for kind in ("Exponential", "NaturalExp", "Inverse")
        for is_stair in (False, True)
    ),
    "CosineDecayLR(0.01, 0.1, 6)",
    "PolynomialDecayLR(0.1, 0.01, 4, 0.5)",
    "PolynomialDecayLR(0.1, 0.01, 4, 2.0, True)",
    "WarmUpLR(0.1, 4)",
]

GROUPED = [
    "SGD(g, 0.1)",
    "SGD(g, 0.1, 0.9, 0.2, maximize=True)",
    "SGD(g, 0.1, 0.9, nesterov=True)",
    "Adam(g, 0.1)",
    "AdamW(g, 0.1, eps=0.01)",
    "Adamax(g, 0.1)",
    "RMSprop(g, alpha=0.9)",
    "RMSprop(g, alpha=0.9, momentum=0.5, centered=True)",
    "Adagrad(g, 0.1, 0.5, initial_accumulator_value=0.3)",
    "Adadelta(g, eps=0.01)",
]

SCHEDULERS = [
    "StepLR(o, 2, 0.5)",
    "MultiStepLR(o, [1, 3, 3], 0.5)",
    "ExponentialLR(o, 0.5)",
    "LinearLR(o, 0.2, 0.8, 3)",
    "ConstantLR(o, 0.5, 2)",
    "PolynomialLR(o, 4, 2.0)",
    "LambdaLR(o, [lambda e: e % 3, lambda e: 0.9**e])",
    "MultiplicativeLR(o, lambda e: 1 / (e + 1))",
    "CosineAnnealingLR(o, 3, 0.01)",
    "CosineAnnealingWarmRestarts(o, 2, 2, 0.01)",
    "CyclicLR(o, 0.01, 0.1, 2, 1, 'triangular2')",
    "CyclicLR(o, 0.01, 0.1, 2, mode='exp_range', gamma=0.9)",
    "SequentialLR(o, [ConstantLR(o, 0.1, 2), ExponentialLR(o, 0.5)], [2])",
]
PLATEAU = "ReduceLROnPlateau(o, 'min', 0.5, 1, 0.1, cooldown=1, min_lr=0.04)"

HOOKS = [
    ("forward_pre", "lambda inputs: None"),
    ("forward_pre", "lambda inputs: inputs[0] * 2"),
    ("forward", "lambda inputs, output: output + inputs[0]"),
    ("backward_pre", "lambda outputs: (outputs[0] * 2,)"),
    ("backward", "lambda inputs, outputs: None"),
    ("backward", "lambda inputs, outputs: (inputs[0] + outputs[0],)"),
]

LISTS = [
    *(
        f"{kind}_decay_lr(0.1, 0.5, 15, 2, 3, {is_stair})"
        for kind in ("exponential", "natural_exp", "inverse")
        for is_stair in (False, True)
    ),
    "piecewise_constant_lr([2, 5, 5, 6], [0.1, 0.2, 0.3, 0.4])",
    "cosine_decay_lr(0.01, 0.1, 15, 2, 5)",
    "polynomial_decay_lr(0.1, 0.01, 15, 2, 3, 0.5)",
    "polynomial_decay_lr(0.1, 0.01, 15, 2, 3, 2.0, True)",
    "warmup_lr(0.1, 15, 2, 3)",
]

SIGNATURES = """
    nn.AdamWeightDecay nn.TrainOneStepCell
    nn.PolynomialDecayLR nn.polynomial_decay_lr nn.cosine_decay_lr nn.ForwardValueAndGrad
    nn.TrainOneStepWithLossScaleCell amp.DynamicLossScaleManager amp.FixedLossScaleManager
    amp.DynamicLossScaler amp.build_train_network amp.auto_mixed_precision
"""

ERRORS = [
    "nn.AdamWeightDecay(nn.Dense(1, 1).trainable_params(), beta1=1.0)",
    "nn.RMSProp(nn.Dense(1, 1).trainable_params(), centered=1)",
    "nn.FTRL(nn.Dense(1, 1).trainable_params(), lr_power=0.5)",
    "nn.CosineDecayLR(0.2, 0.1, 3)",
    "nn.piecewise_constant_lr([3, 2], [0.1, 0.2])",
    "nn.ForwardValueAndGrad(nn.ReLU(), get_by_list=True)",
    "amp.StaticLossScaler(0.5)",
    "amp.auto_mixed_precision(nn.ReLU(), 'O4')",
    "ms.Model(nn.ReLU(), amp_level='O2')",
]

ROWS = [
    *(Value(steps, source) for source in OPTIMIZERS),
    *(Value(steps, source, differs=reason) for source, reason in OTHERWISE.items()),
    *(Value(rates, source, tolerance=1e-6) for source in SCHEDULES),
    *(Value(f"nn.{source}") for source in LISTS),
    *map(Value, (scaler, update_cell, manager, state)),
    *(Value(grouped_steps, source) for source in GROUPED),
    *(Value(grouped_steps, GROUPED[0], source, ((),) * 7) for source in SCHEDULERS),
    Value(
        grouped_steps,
        GROUPED[0],
        PLATEAU,
        [(x,) for x in (5.0, 4.9, 4.8, 4.7, 4.7, 4.7, 3.0, 3.0, 3.0)],
    ),
    Value(grouped_steps, "Adam(g, 0.1, (0.8, 0.5), amsgrad=True)", differs="MindSpore ignores it"),
    *(Value(hooked, *hook) for hook in HOOKS),
    *(Value(custom_gradient, result) for result in ("dout + out, x - y", "(x, y), {self.w: out}")),
    *(Value(applied, *call) for call in PRIMITIVES.items()),
    *(Value(scored, *call) for call in METRICS),
    *(Value(f"ms.train.BleuScore({options})({SENTENCES})") for options in ("", "2", "3, True")),
    Value("ms.train.ROC(3)(Tensor(np.arange(9.0).reshape(3, 3) * 4 % 7), Tensor([2, 0, 1]))"),
    Value("ms.train.auc(np.array([3, 1, 2]), np.array([0.5, 1, 4]), True)"),
    Value("ms.common.initializer.initializer('dirac', (4, 3, 2, 3)).init_data()"),
    *(Value(model, level, tolerance=5e-3) for level in ("O0", "O2", "O3")),
    *(
        Row(f"amp.auto_mixed_precision({NET}, '{level}')", real(8, 3), tolerance=1e-2)
        for level in ("O1", "O2", "O3")
    ),
    Value("[amp.all_finite((Tensor([1.0]), Tensor([x]))) for x in (1.0, np.inf, np.nan)]"),
    Row(
        "nn.ForwardValueAndGrad(nn.Dense(3, 2), get_all=True, sens_param=True)",
        real(4, 3),
        real(4, 2),
        gradients=False,
    ),
    Row("nn.WithGradCell(nn.Dense(3, 2), nn.MSELoss())", real(4, 3), real(4, 2), gradients=False),
    *(Value(signature, source) for source in SIGNATURES.split()),
    *map(Raises, ERRORS),
]
