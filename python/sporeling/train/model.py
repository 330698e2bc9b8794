"""`Model`: the loops that train, evaluate and run a network."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any
from weakref import WeakSet

from sporeling import _checks, _native, _state, context
from sporeling._native import Tensor
from sporeling._structure import flatten, rebuild, tensors_in
from sporeling.communication import _broadcast_parameters
from sporeling.context import _SHARDING_MODES, ParallelMode
from sporeling.nn import (
    Cell,
    TrainOneStepCell,
    TrainOneStepWithLossScaleCell,
    WithEvalCell,
    WithLossCell,
)
from sporeling.train._progress import Progress
from sporeling.train._run import Feed, Row, Run, callback_list, enter_all
from sporeling.train.amp import LEVELS, build_train_network
from sporeling.train.callback._callback import Callback, mean_loss
from sporeling.train.metrics import Loss, Metric, get_metric_fn

__all__ = ["Model"]

_Callbacks = Callback | Sequence[Callback] | None
_BROADCASTING_MODES = (ParallelMode.DATA_PARALLEL, ParallelMode.HYBRID_PARALLEL)

_evaluated: WeakSet[Cell] = WeakSet()
"""The networks whose training a model has turned off, and not the user."""


class Model:
    """A network with its loss, its optimizer and its metrics.

    Without `loss_fn`, the network returns the loss itself. Without `optimizer`, it also updates
    its own weights. `eval_indexes` gives the places of the loss, the prediction and the label
    among the outputs of `eval_network`; without it, each metric gets them all. `amp_level`,
    `loss_scale_manager` and `keep_batchnorm_fp32` go to `amp.build_train_network`.
    """

    def __init__(
        self,
        network: Cell,
        loss_fn: Cell | None = None,
        optimizer: Any = None,
        metrics: dict[str, Metric] | set[str] | None = None,
        eval_network: Cell | None = None,
        eval_indexes: list[int] | None = None,
        amp_level: str = "O0",
        boost_level: str = "O0",
        **kwargs: Any,
    ) -> None:
        precision = _read_precision(amp_level, boost_level, optimizer, kwargs)
        self._loss_scale_manager = precision.get("loss_scale_manager")
        self._network = _checks.instance("Model", "network", network, Cell)
        if loss_fn is not None and not callable(loss_fn):
            raise _checks.wrong_type("Model", "loss_fn", "a Cell", loss_fn)
        self._loss_fn, self._optimizer = loss_fn, optimizer
        self._train_network = network if loss_fn is None else WithLossCell(network, loss_fn)
        if amp_level != "O0" or self._loss_scale_manager is not None:
            self._train_network = build_train_network(
                network, optimizer, loss_fn, amp_level, **precision
            )
        elif optimizer is not None:
            self._train_network = TrainOneStepCell(self._train_network, optimizer)
        self._metric_fns = _read_metrics(metrics)
        self._eval_network, self._eval_indexes = eval_network, None
        if eval_network is not None:
            _checks.instance("Model", "eval_network", eval_network, Cell)
            self._eval_indexes = _read_eval_indexes(eval_indexes)
        elif loss_fn is not None:
            self._eval_network, self._eval_indexes = WithEvalCell(network, loss_fn), [0, 1, 2]
        elif self._metric_fns:
            raise ValueError("For 'Model', 'metrics' needs a 'loss_fn' or an 'eval_network'.")
        self._evaluates_pairs = eval_network is None

    @property
    def train_network(self) -> Cell:
        return self._train_network

    @property
    def eval_network(self) -> Cell | None:
        return self._eval_network

    @property
    def predict_network(self) -> Cell:
        return self._network

    def train(
        self,
        epoch: int,
        train_dataset: Any,
        callbacks: _Callbacks = None,
        dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        """Trains from after `initial_epoch` to the end of `epoch`."""
        plan = _Plan("Model.train", epoch, initial_epoch, dataset_sink_mode, sink_size)
        self._train(plan, train_dataset, callbacks, None, ())

    def fit(
        self,
        epoch: int,
        train_dataset: Any,
        valid_dataset: Any = None,
        valid_frequency: int | list[int] = 1,
        callbacks: _Callbacks = None,
        dataset_sink_mode: bool = False,
        valid_dataset_sink_mode: bool = False,
        sink_size: int = -1,
        initial_epoch: int = 0,
    ) -> None:
        """Trains, and evaluates every `valid_frequency` epochs, or after those that it lists."""
        owner = "Model.fit"
        plan = _Plan(owner, epoch, initial_epoch, dataset_sink_mode, sink_size)
        _checks.instance(owner, "valid_dataset_sink_mode", valid_dataset_sink_mode, bool)
        if isinstance(valid_frequency, list | tuple):
            epochs = [_checks.integer(owner, "valid_frequency", e, 1) for e in valid_frequency]
        else:
            interval = _checks.integer(owner, "valid_frequency", valid_frequency, 1)
            epochs = [*range(interval, epoch + 1, interval)]
        valid = None if valid_dataset is None else self._valid_feed(owner, valid_dataset)
        self._train(plan, train_dataset, callbacks, valid, epochs)

    def eval(
        self, valid_dataset: Any, callbacks: _Callbacks = None, dataset_sink_mode: bool = False
    ) -> dict[str, Any]:
        """Turns training off, and gives each metric's value over the dataset."""
        _checks.instance("Model.eval", "dataset_sink_mode", dataset_sink_mode, bool)
        feed = self._valid_feed("Model.eval", valid_dataset)
        with ExitStack() as stack:
            entered = enter_all(stack, callback_list("Model.eval", callbacks))
            run = Run("eval", entered, {"network": self._network, "dataset_sink_mode": False})
            return self._evaluate(run, feed)

    def build(
        self,
        train_dataset: Any = None,
        valid_dataset: Any = None,
        sink_size: int = -1,
        epoch: int = 1,
        sink_mode: bool = True,
    ) -> None:
        """Has no effect: a step is compiled when it first runs."""

    def predict(self, *predict_data: Any) -> Any:
        """Turns training off, and gives the network's output."""
        _require_whole_batch("Model.predict")
        return self._stop_training()(*predict_data)

    def infer_predict_layout(
        self, *predict_data: Any, skip_backend_compile: bool = False
    ) -> dict[str, tuple[object, ...]]:
        """The `parameter_layout_dict` of the network, compiled as `predict` would run it."""
        _require_whole_batch("Model.infer_predict_layout")
        return _layouts("Model.infer_predict_layout", self._stop_training(), predict_data)

    def infer_train_layout(
        self, train_dataset: Any, dataset_sink_mode: bool = True, sink_size: int = -1
    ) -> dict[str, tuple[object, ...]]:
        """The `parameter_layout_dict` of the training step, for the dataset's first row."""
        owner = "Model.infer_train_layout"
        _Plan(owner, 1, 0, dataset_sink_mode, sink_size)
        with Feed(owner, "train_dataset", train_dataset, 1) as feed:
            return _layouts(owner, self._train_network.set_train(), next(feed.one_pass()))

    def _train(
        self,
        plan: _Plan,
        dataset: Any,
        callbacks: _Callbacks,
        valid: Feed | None,
        valid_epochs: Collection[int],
    ) -> None:
        feed = Feed(plan.owner, "train_dataset", dataset, plan.passes, plan.epochs[0] - 1)
        listed, steps = callback_list(plan.owner, callbacks), plan.sink_size or feed.size
        fields = {
            "network": self._network,
            "train_network": self._train_network,
            "loss_fn": self._loss_fn,
            "optimizer": self._optimizer,
            "train_dataset": dataset,
            "train_dataset_element": None,
            "dataset_sink_mode": plan.sinks,
            "batch_num": steps,
            "epoch_num": plan.epochs[-1],
            "cur_epoch_num": plan.epochs[0] - 1,
            "parallel_mode": _parallel("parallel_mode"),
            "device_number": _parallel("device_num"),
        }
        self._broadcast_if_asked(plan.owner)
        with ExitStack() as stack:
            run = Run("train", enter_all(stack, listed), fields)
            progress = stack.enter_context(Progress(steps * len(plan.epochs), plan.epochs[-1]))
            endless = stack.enter_context(feed).endless()
            self._start_training()
            run.fire("begin")
            for epoch in plan.epochs:
                if run.is_stopping:
                    break
                run.fields.cur_epoch_num = epoch
                run.fire("epoch_begin")
                rows = islice(endless, plan.sink_size) if plan.sink_size else feed.one_pass()
                self._train_epoch(run, rows, progress, plan.hides_steps)
                if valid is not None and epoch in valid_epochs:
                    self._validate(run, valid)
                run.fire("epoch_end")
                run.fields.pop("metrics", None)
                run.fields.pop("eval_results", None)
            run.fire("end")

    def _start_training(self) -> None:
        self._train_network.set_train()
        _evaluated.discard(self._network)

    def _stop_training(self) -> Cell:
        _evaluated.add(self._network)
        return self._network.set_train(False)

    def _train_epoch(
        self, run: Run, rows: Iterator[Row], progress: Progress, hides_steps: bool
    ) -> None:
        fields = run.fields
        for count, row in enumerate(rows):
            if self._loss_fn is not None:
                _require_pair(row)
            fields["cur_step_num"] += 1
            fields["train_dataset_element"] = row
            if not hides_steps or count == 0:
                run.fire("step_begin")
            if self._network in _evaluated:  # That can happen in a callback too.
                self._start_training()
            outputs = fields["net_outputs"] = self._train_network(*row)
            manager = self._loss_scale_manager
            if manager is not None and isinstance(
                self._train_network, TrainOneStepWithLossScaleCell
            ):
                manager.update_loss_scale(bool(outputs[1]))
            if not hides_steps:
                run.fire("step_end")
            progress.step(fields["cur_epoch_num"], outputs)
            if run.is_stopping:
                break
        if hides_steps:
            run.fire("step_end")

    def _broadcast_if_asked(self, owner: str) -> None:
        if not _parallel("parameter_broadcast"):
            return
        if (mode := _parallel("parallel_mode")) not in _BROADCASTING_MODES:
            raise ValueError(
                f"For '{owner}', 'parameter_broadcast' needs one of the parallel modes "
                f"{list(_BROADCASTING_MODES)}, but the mode is {mode!r}."
            )
        _broadcast_parameters(self._train_network)

    def _valid_feed(self, owner: str, dataset: Any) -> Feed:
        if not self._metric_fns:
            raise ValueError(f"For '{owner}', the Model needs 'metrics', such as {{'accuracy'}}.")
        return Feed(owner, "valid_dataset", dataset, 1)

    def _validate(self, training: Run, feed: Feed) -> None:
        run = Run("eval", training.callbacks, training.fields)
        self._evaluate(run, feed)
        training.fields.update(metrics=run.fields.metrics, eval_results=run.fields.eval_results)
        if run.is_stopping:
            training.context.request_stop()

    def _evaluate(self, run: Run, feed: Feed) -> dict[str, Any]:
        network, fields, losses = self._eval_network, run.fields, []
        assert network is not None, "metrics come with a network"
        fields.update(eval_network=network, valid_dataset=feed.dataset, batch_num=feed.size)
        for metric in self._metric_fns.values():
            metric.clear()
        self._stop_training()
        network.set_train(False)
        with feed:
            run.fire("begin")
            run.fire("epoch_begin")
            for row in feed.one_pass():
                if self._evaluates_pairs:
                    _require_pair(row)
                fields["cur_step_num"] += 1
                fields["eval_dataset_element"] = row
                run.fire("step_begin")
                outputs = fields["net_outputs"] = network(*row)
                for share in _shares(row, outputs):
                    losses += self._update_metrics(share)
                run.fire("step_end")
                if run.is_stopping:
                    break
        results = {name: metric.eval() for name, metric in self._metric_fns.items()}
        fields.update(metrics=results, eval_results=dict(results))
        if losses:
            fields.eval_results["eval_loss"] = sum(losses) / len(losses)
        run.fire("epoch_end")
        run.fire("end")
        return results

    def _update_metrics(self, outputs: Any) -> list[float]:
        """Gives the batch's loss, if the outputs have a place for it."""
        outputs = outputs if isinstance(outputs, tuple | list) else (outputs,)
        if self._eval_indexes is None:
            for metric in self._metric_fns.values():
                metric.update(*outputs)
            return []
        if not all(-len(outputs) <= index < len(outputs) for index in self._eval_indexes):
            raise ValueError(
                f"For 'Model', 'eval_indexes' is {self._eval_indexes}, but 'eval_network' returns "
                f"{len(outputs)} outputs."
            )
        loss, predicted, label = (outputs[index] for index in self._eval_indexes)
        for metric in self._metric_fns.values():
            metric.update(*((loss,) if isinstance(metric, Loss) else (predicted, label)))
        return [] if (mean := mean_loss(loss)) is None else [mean]


class _Plan:
    """The epochs of one call, and what sinking does to them. As in MindSpore, a CPU never sinks."""

    def __init__(self, owner: str, epoch: int, initial_epoch: int, sink: bool, size: int) -> None:
        _checks.integer(owner, "epoch", epoch, 1)
        _checks.integer(owner, "initial_epoch", initial_epoch, 0, epoch - 1)
        _checks.instance(owner, "dataset_sink_mode", sink, bool)
        _checks.positive_or_all(owner, "sink_size", size)
        self.owner, self.epochs = owner, range(initial_epoch + 1, epoch + 1)
        self.sinks = sink and context.get_context("device_target") != "CPU"
        self.sink_size = size if self.sinks and size > 0 else None
        self.hides_steps = self.sinks and context.get_context("mode") == context.GRAPH_MODE
        self.passes = -1 if self.sink_size else len(self.epochs)


def _parallel(key: str) -> Any:
    return context.get_auto_parallel_context(key)


def _require_whole_batch(owner: str) -> None:
    if _state.sharded and _parallel("dataset_strategy") == "data_parallel":
        raise RuntimeError(
            f"For '{owner}', a sharded network needs the whole batch on every rank, or a tuple as "
            "'dataset_strategy': call set_auto_parallel_context(full_batch=True)."
        )


def _layouts(owner: str, network: Cell, inputs: Row) -> dict[str, tuple[object, ...]]:
    if (mode := _parallel("parallel_mode")) not in _SHARDING_MODES:
        raise RuntimeError(
            f"For '{owner}', the mode must be one of {_SHARDING_MODES}, not {mode!r}."
        )
    network._graph_cache().compile(inputs, {}, global_shapes=False)
    return network.parameter_layout_dict


def _shares(row: Row, outputs: object) -> list[Any]:
    """Each rank's outputs where the ranks got different rows, and else the one set."""
    # Under a tuple `dataset_strategy`, the outputs may be whole though the rows are not.
    if not all(any(map(_native.differs_by_rank, tensors_in(each))) for each in (row, outputs)):
        return [outputs]
    ranks = _parallel("device_num") // (_parallel("pipeline_stages") if _state.sharded else 1)
    tensors: list[Tensor] = []
    structure = flatten(outputs, tensors)
    spread = [_native.slices(y) if _native.differs_by_rank(y) else [y] for y in tensors]
    return [rebuild(structure, (s[rank % len(s)] for s in spread)) for rank in range(ranks)]


def _require_pair(row: Row) -> None:
    if len(row) != 2:
        raise ValueError(
            f"For 'Model', with a 'loss_fn' each row must be data and a label, but this one has "
            f"{len(row)} items."
        )


def _read_precision(
    amp_level: str, boost_level: str, optimizer: object, options: dict[str, Any]
) -> dict[str, Any]:
    """The options for `build_train_network`."""
    _checks.choice("Model", "amp_level", amp_level, LEVELS)
    if _checks.choice("Model", "boost_level", boost_level, ("O0", "O1", "O2")) != "O0":
        raise _checks.unsupported("Model", "boost_level", boost_level)
    for name in options:
        known = ("loss_scale_manager", "keep_batchnorm_fp32", "boost_config_dict")
        _checks.choice("Model", "a keyword", name, known)
    if (boost := options.pop("boost_config_dict", None)) is not None:
        raise _checks.unsupported("Model", "boost_config_dict", boost)
    if optimizer is None and (amp_level != "O0" or options.get("loss_scale_manager") is not None):
        raise ValueError("For 'Model', 'amp_level' and 'loss_scale_manager' need an 'optimizer'.")
    return options


def _read_metrics(metrics: object) -> dict[str, Metric]:
    if metrics is None:
        return {}
    if isinstance(metrics, set | list | tuple):
        names = [_checks.instance("Model", "each of metrics", name, str) for name in metrics]
        return {name: get_metric_fn(name) for name in sorted(names)}
    if not isinstance(metrics, dict):
        raise _checks.wrong_type("Model", "metrics", "a dict of metrics or a set of names", metrics)
    for name, metric in metrics.items():
        if not isinstance(metric, Metric):
            raise _checks.wrong_type("Model", f"metrics[{name}]", "a Metric", metric)
    return dict(metrics)


def _read_eval_indexes(indexes: object) -> list[int] | None:
    if indexes is None:
        return None
    if not isinstance(indexes, list | tuple) or len(indexes) != 3:
        raise ValueError(
            "For 'Model', 'eval_indexes' must list the places of the loss, the prediction and the "
            f"label, but got {indexes!r}."
        )
    return [_checks.integer("Model", "eval_indexes", index) for index in indexes]
