//! Notes the pipeline stage of each operator, and traces a loop over micro-batches.
//!
//! The loop's body runs once, between [`Micro`] operators. What it takes from one micro-batch to
//! the next is its writes and its place in the random streams, so both are noted while it runs.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use devices::{Result, ShapeText, error};
use ops::{Builder, Micro, Slice, Span, Typed};

use crate::session::Restore;
use crate::{Data, Origin, Session, Stream, Tensor, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MicroLoop {
    /// Values with lower ids come from outside the loop.
    first_id: u64,
    pub count: usize,
}

#[derive(Default)]
pub(crate) struct Staging {
    stage: Cell<Option<usize>>,
    open: Cell<Option<MicroLoop>>,
    draws: RefCell<Vec<(Stream, Value)>>,
    /// The tensors that the body has written, each with the value that it had before.
    writes: RefCell<Vec<(Tensor, Value)>>,
}

impl Staging {
    pub fn locate(&self, origin: Origin) -> Origin {
        Origin { stage: self.stage.get(), micro_loop: self.open.get(), ..origin }
    }

    pub fn note_draw(&self, stream: Stream, key: Value) -> Value {
        if self.open.get().is_some() {
            self.draws.borrow_mut().push((stream, key.clone()));
        }
        key
    }
}

impl Session {
    /// Puts the operators that follow on a pipeline stage, and gives the stage from before.
    pub fn set_stage(&self, stage: Option<usize>) -> Option<usize> {
        self.staging.stage.replace(stage)
    }

    /// Micro-batch `index` of `count`, where `x` holds the batches of `joined` ranks in turn.
    pub fn micro_batch(
        &self,
        x: &Value,
        count: usize,
        index: usize,
        joined: usize,
    ) -> Result<Value> {
        self.cut_batch(x, count, joined, |stacked| {
            self.apply(Slice::along(stacked.shape(), 1, Span::of(index, 1)), &[stacked])
        })
    }

    /// Where each rank brings its own rows, each also gives its share to every micro-batch.
    fn cut_batch(
        &self,
        x: &Value,
        count: usize,
        joined: usize,
        pick: impl FnOnce(&Value) -> Result<Value>,
    ) -> Result<Value> {
        let Some((&rows, rest)) = x.shape().split_first().filter(|(rows, _)| **rows % count == 0)
        else {
            let shape = ShapeText(x.shape());
            let error =
                error!(Value, "axis 0 of shape {shape} does not divide into {count} micro-batches");
            return Err(error.in_operator("MicroBatch"));
        };
        let parallel = self.runtime().context().parallel;
        let is_spread = self.is_tracing() && parallel.shards() && !parallel.full_batch;
        let (ranks, rows) = (if is_spread { parallel.stage_ranks() } else { joined }, rows / count);
        let blocks = if ranks > 0 && rows.is_multiple_of(ranks) { ranks } else { 1 };
        let stacked = self.reshape(x, &[&[blocks, count, rows / blocks], rest].concat())?;
        self.reshape(&pick(&stacked)?, &[&[rows], rest].concat())
    }

    /// Opens a loop, and gives the micro-batch of each of `batches`. `None` means that the caller
    /// must run the body for each micro-batch itself.
    pub fn open_micro_loop(&self, batches: &[Value], count: usize) -> Result<Option<Vec<Value>>> {
        let shards =
            self.tracer().is_some_and(|tracer| tracer.shards() && !tracer.is_differentiated());
        let is_nested = self.staging.open.get().is_some() || self.inherited.borrow().is_some();
        // A loop's gradient has no gradient of its own.
        if !shards || count == 1 || is_nested || self.tapes.borrow().len() > 1 {
            return Ok(None);
        }
        let first_id = self.runtime().next_id();
        let slice =
            |x| self.cut_batch(x, count, 1, |all| self.apply(Micro::Slice { count }, &[all]));
        // The slices' own gradients are joined and not summed, so they lie in the loop by id alone.
        let slices = batches.iter().map(slice).collect::<Result<_>>()?;
        self.staging.open.set(Some(MicroLoop { first_id, count }));
        Ok(Some(slices))
    }

    /// What `value` is in each micro-batch of the open loop. No gradient passes through those.
    pub fn in_each_micro_batch(&self, value: &Value) -> Result<Vec<Value>> {
        let count = self.micro_loop()?.count;
        let row = self.reshape(&self.detach(value), &[&[1], value.shape()].concat())?;
        let all = self.on_device(row.device(), || self.apply(Micro::Join { count }, &[&row]))?;
        let open = self.staging.open.take();
        let _reopen = Restore(|| self.staging.open.set(open));
        let own = |at| self.apply(Slice::along(all.shape(), 1, Span::of(at, 1)), &[&all]);
        (0..count).map(|at| self.reshape(&own(at)?, value.shape())).collect()
    }

    fn micro_loop(&self) -> Result<MicroLoop> {
        self.staging.open.get().ok_or_else(|| error!(Runtime, "no loop over micro-batches is open"))
    }

    /// Closes the loop, and gives the sum of each of `results` over the micro-batches.
    pub fn close_micro_loop(&self, results: &[Value]) -> Result<Vec<Value>> {
        let _close = Restore(|| self.forget_micro_loop());
        let count = self.micro_loop()?.count;
        let (streams, first): (Vec<_>, Vec<_>) = self.staging.draws.take().into_iter().unzip();
        let mut keys: Vec<Vec<Value>> = first.into_iter().map(|key| vec![key]).collect();
        for _ in 1..count {
            for (keys, &stream) in keys.iter_mut().zip(&streams) {
                keys.push(self.on_device(keys[0].device(), || self.random_key(stream))?);
            }
        }
        for keys in &keys {
            let all: Vec<&Value> = keys.iter().collect();
            self.on_device(keys[0].device(), || self.apply(Micro::Pick { count }, &all))?;
        }
        let sum = |y: &Value| self.on_device(y.device(), || self.apply(Micro::Sum { count }, &[y]));
        let sums = results.iter().map(sum).collect::<Result<_>>()?;
        for (tensor, before) in self.staging.writes.take() {
            let after = self.read(&tensor)?;
            let is_differentiated = self.tapes.borrow().iter().any(|tape| tape.tracks(after.id()));
            let written = Micro::Written { count, is_differentiated };
            let last =
                self.on_device(before.device(), || self.apply(written, &[&after, &before]))?;
            self.replace(&tensor, &last)?;
        }
        Ok(sums)
    }

    /// Leaves a loop whose body has failed.
    pub fn forget_micro_loop(&self) {
        self.staging.open.set(None);
        self.staging.draws.take();
        self.staging.writes.take();
    }

    #[inline]
    pub(crate) fn note_micro_write(&self, root: &Tensor) -> Result<()> {
        let Some(MicroLoop { first_id, .. }) = self.staging.open.get() else { return Ok(()) };
        let before = self.read(root)?;
        if !root.is_older_than(first_id) || before.id() > first_id {
            return Ok(());
        }
        if !matches!(before.data(), Data::Traced(_)) {
            return Err(error!(Runtime, "micro-batches write to a tensor that the step made")
                .with_help("keep it in a Parameter, or return what each micro-batch adds"));
        }
        self.staging.writes.borrow_mut().push((root.clone(), before));
        Ok(())
    }

    /// What the call `by` adds to the gradient of `x`. All micro-batches add to a value from
    /// outside their loop, unless the whole backward pass lies `within` that loop.
    #[inline]
    pub(crate) fn sum_over_micro_batches(
        &self,
        x: &Value,
        gradient: Value,
        by: Option<&Arc<Origin>>,
        within: Option<MicroLoop>,
    ) -> Result<Value> {
        match by.and_then(|by| by.micro_loop).filter(|&micro| Some(micro) != within) {
            Some(MicroLoop { first_id, count }) if x.id() < first_id => {
                self.as_gradient_of(by, gradient.device(), || {
                    self.apply(Micro::Sum { count }, &[&gradient])
                })
            }
            _ => Ok(gradient),
        }
    }
}
