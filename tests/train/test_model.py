"""`Model`'s loops, against gradient descent in NumPy."""

import numpy as np
import pytest
from model_fixtures import Recorder, Rows, batches, descend, linear_model
from numpy.testing import assert_allclose

import sporeling as ms
from sporeling import Tensor, nn, ops
from sporeling.train import Callback, LambdaCallback, Model


@pytest.fixture(params=[ms.PYNATIVE_MODE, ms.GRAPH_MODE], ids=["eager", "graph"])
def each_mode(request):
    ms.set_context(mode=request.param)


def test_training_takes_every_row_of_every_epoch_from_one_iterator(each_mode):
    (model, network), data = linear_model(), Rows(batches())
    assert model.train(2, data) is None
    assert_allclose(network.weight.asnumpy(), descend(batches() * 2)[0], rtol=1e-5)
    assert data.iterators_made == 1


@pytest.mark.parametrize("full_batch", [False, True])
def test_sharded_training_and_evaluation_equal_one_device(full_batch):
    ms.set_auto_parallel_context(
        parallel_mode="semi_auto_parallel", device_num=4, full_batch=full_batch
    )
    model, network = linear_model(metrics={"mse"})
    model.train(2, Rows(batches()))
    weights = descend(batches() * 2)[0]
    assert_allclose(network.weight.asnumpy(), weights, rtol=1e-5)
    errors = [((x @ weights.T - y) ** 2).sum(1) for x, y in batches()]
    assert model.eval(Rows(batches())) == {"mse": pytest.approx(np.mean(errors), rel=1e-5)}
    x = batches()[0][0]
    if full_batch:
        assert_allclose(model.predict(Tensor(x)).asnumpy(), x @ weights.T, rtol=1e-5)
    else:
        with pytest.raises(RuntimeError, match="full_batch=True"):
            model.predict(Tensor(x))


def test_a_sliced_weight_gets_the_gradient_of_the_global_batch():
    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.cut = ops.StridedSlice().shard(((1, 4, 2),))
            self.mul = ops.Mul().shard(((1, 4, 1), (1, 4, 2)))
            self.w1 = ms.Parameter(ops.ones((256, 64, 32)), "w1")
            self.w2 = ms.Parameter(ops.ones((128, 64, 1)), "w2")

        def construct(self, x, unused):
            return self.mul(x, self.cut(self.w1, (0, 0, 0), (128, 64, 32), (1, 1, 1))) * self.w2

    ms.set_auto_parallel_context(parallel_mode="semi_auto_parallel", device_num=8)
    network = Net()
    model = Model(network, optimizer=nn.Momentum(network.trainable_params(), 0.1, 0.9))
    model.train(1, Rows([(np.ones((16, 64, 1), "f4"), np.ones((16, 64, 32), "f4"))]))
    assert_allclose(network.w1.asnumpy()[:128], 0.9, rtol=1e-6)
    assert_allclose(network.w1.asnumpy()[128:], 1)
    assert_allclose(network.w2.asnumpy(), -2.2, rtol=1e-6)
    assert [part.shape for part in network.w1.slices()] == [(256, 16, 16)] * 8
    assert [part.shape for part in network.w2.slices()] == [(16, 64, 1)] * 8


def test_a_network_may_be_a_whole_training_step(each_mode):
    model, network = linear_model()
    Model(model.train_network).train(1, Rows(batches()))
    assert_allclose(network.weight.asnumpy(), descend(batches())[0], rtol=1e-5)


def test_fit_evaluates_before_the_epoch_ends(each_mode):
    model, recorder = linear_model(metrics={"loss"})[0], Recorder()
    model.fit(1, Rows(batches(2)), Rows(batches(1)), callbacks=recorder)
    assert [f"{mode} {name} {step}" for mode, name, step in recorder.events] == [
        *("train begin 0", "train epoch_begin 0", "train step_begin 1", "train step_end 1"),
        *("train step_begin 2", "train step_end 2", "eval begin 0", "eval epoch_begin 0"),
        *("eval step_begin 1", "eval step_end 1", "eval epoch_end 1", "eval end 1"),
        *("train epoch_end 2", "train end 2"),
    ]


@pytest.mark.parametrize("frequency, epochs", [(2, [2, 4]), ([1, 5], [1, 5])])
def test_only_evaluated_epochs_have_metrics(frequency, epochs):
    seen, data = [], Rows(batches())
    watch = LambdaCallback(on_train_epoch_end=lambda run: seen.append(dict(run.original_args())))
    linear_model(metrics={"loss"})[0].fit(5, data, data, frequency, watch)
    assert [fields["cur_epoch_num"] for fields in seen if "metrics" in fields] == epochs
    assert [fields["cur_step_num"] for fields in seen] == [3, 6, 9, 12, 15]


def test_training_is_on_for_steps_and_off_for_the_rest(each_mode):
    class Flag(nn.Cell):
        def construct(self, x):
            return x * 0 + float(self.training)

    class Interrupt(Callback):
        def step_end(self, run_context):
            seen.append(float(run_context.original_args().net_outputs))
            seen.append(model.eval(Rows(rows))["loss"])

    seen, rows = [], [(np.zeros(2, "f4"), np.zeros(2, "f4"))] * 2
    model = Model(Flag(), nn.MSELoss(), metrics={"loss"})
    model.train(1, Rows(rows), Interrupt())
    assert seen == [1, 0, 1, 0]
    model.train(1, Rows(rows))
    assert model.predict(Tensor([5.0])).tolist() == [0]


def test_a_stop_ends_the_epoch_and_leaves_the_dataset_usable():
    def stop(run):
        if run.original_args().cur_step_num == 4:
            run.request_stop()

    model, data, recorder = linear_model()[0], Rows(batches()), Recorder()
    model.train(3, data, [LambdaCallback(on_train_step_end=stop), recorder])
    assert [event[1:] for event in recorder.events[-3:]] == [
        ("step_end", 4),
        ("epoch_end", 4),
        ("end", 4),
    ]
    model.train(1, data, recorder := Recorder())
    assert recorder.steps() == [1, 2, 3]


def test_initial_epoch_skips_epochs():
    seen = []
    watch = LambdaCallback(
        on_train_epoch_end=lambda r: seen.append(r.original_args().cur_epoch_num)
    )
    linear_model()[0].train(4, Rows(batches()), watch, initial_epoch=2)
    assert seen == [3, 4]


@pytest.mark.parametrize(
    "device, mode, steps",
    [
        ("CPU", ms.GRAPH_MODE, [1, 2, 3, 4, 5, 6]),
        ("GPU", ms.GRAPH_MODE, [2, 4]),
        ("GPU", ms.PYNATIVE_MODE, [1, 2, 3, 4]),
    ],
)
def test_sinking_sets_the_length_of_an_epoch(device, mode, steps):
    ms.set_context(device_target=device, mode=mode)
    (model, network), recorder = linear_model(), Recorder()
    model.train(2, Rows(batches()), recorder, dataset_sink_mode=True, sink_size=2)
    assert recorder.steps() == steps
    assert_allclose(network.weight.asnumpy(), descend((batches() * 2)[: steps[-1]])[0], rtol=1e-5)


def test_callbacks_are_left_when_a_step_fails():
    class Resource(Callback):
        def __exit__(self, kind, error, traceback):
            self.left_with = kind

    resource = Resource()
    with pytest.raises(ValueError, match=r"MatMul|Dense"):
        linear_model()[0].train(1, Rows([(np.ones((4, 5), "f4"),) * 2]), resource)
    assert resource.left_with is ValueError


def test_eval_network_outputs_reach_metrics_whole_or_by_index():
    class Swapped(nn.Cell):
        def construct(self, scores, labels):
            return labels, scores, scores.sum()

    data = Rows([(np.eye(4, dtype="f4"), np.array([0, 1, 2, 0]))])
    by_index = Model(Swapped(), None, None, {"acc", "loss"}, Swapped(), [2, 1, 0])
    assert by_index.eval(data) == {"acc": 0.75, "loss": 4}
    metrics = {"right": nn.Accuracy().set_indexes([1, 0])}
    assert Model(Swapped(), metrics=metrics, eval_network=Swapped()).eval(data) == {"right": 0.75}


def never_resets():
    data = Rows(batches())
    data.reset = lambda: None
    return data


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda m: m.train(0, Rows(batches())), ValueError, "'epoch' must be at least 1"),
        (lambda m: m.train(1, Rows([])), ValueError, "gives no rows"),
        (lambda m: m.train(2, never_resets()), RuntimeError, "start again after 'reset'"),
        (lambda m: m.train(1, batches()), TypeError, "'train_dataset' must be a dataset"),
        (lambda m: m.train(1, Rows([(1.0, 2.0, 3.0)])), ValueError, "has 3 items"),
        (lambda m: m.train(1, Rows(batches()), [print]), TypeError, "'callbacks' must be"),
        (lambda m: m.train(1, Rows(batches()), initial_epoch=1), ValueError, "initial_epoch"),
        (lambda m: m.train(1, Rows(batches()), sink_size=0), ValueError, "sink_size"),
        (lambda m: m.eval(Rows(batches())), ValueError, "needs 'metrics'"),
        (lambda m: m.fit(1, Rows(batches()), Rows(batches())), ValueError, "needs 'metrics'"),
        (lambda _: linear_model(metrics={"acuracy"}), KeyError, "Did you mean 'accuracy'"),
        (lambda _: linear_model(metrics={"a": nn.Accuracy}), TypeError, "must be a Metric"),
        (lambda _: Model(nn.ReLU(), metrics={"acc"}), ValueError, "needs a 'loss_fn'"),
        (lambda _: linear_model(amp_level="O4"), ValueError, "amp_level"),
        (lambda _: linear_model(loss_scale_manager=1), TypeError, "loss_scale_manager"),
        (lambda _: linear_model(metric={"acc"}), ValueError, "but got 'metric'"),
    ],
)
def test_bad_input_names_its_cause(call, kind, message):
    with pytest.raises(kind, match=message):
        call(linear_model()[0])


def test_parameter_broadcast_is_refused_outside_its_modes():
    ms.set_auto_parallel_context(parameter_broadcast=True)
    with pytest.raises(ValueError, match=r"parameter_broadcast.*'stand_alone'"):
        linear_model()[0].train(1, Rows(batches()))


def test_every_path_gives_one_object():
    assert ms.Model is ms.train.Model is ms.train.model.Model
    assert ms.LossMonitor is ms.train.LossMonitor is ms.train.callback.LossMonitor
    assert nn.Accuracy is nn.metrics.Accuracy is ms.train.Accuracy


@pytest.mark.parametrize("evaluates", [False, True])
def test_training_that_a_callback_turns_off_stays_off_but_for_an_evaluation(evaluates):
    net = nn.SequentialCell(nn.BatchNorm1d(1), nn.Dense(1, 1))
    x = np.float32([[1], [3]])
    rows = ms.dataset.NumpySlicesDataset((x, x)).batch(2)
    model = Model(net, nn.MSELoss(), nn.SGD(net.trainable_params()))

    def stop(_):
        return Model(net).predict(Tensor(x)) if evaluates else net.set_train(False)

    model.train(1, rows, LambdaCallback(on_train_epoch_begin=stop))
    assert float(net[0].moving_mean) == pytest.approx(0.2 * evaluates)
