//! The backward pass. It emits ordinary operators, so outer tapes and the trace record it.

use std::sync::Arc;

use devices::{Result, ShapeText, bail};
use ops::{Backward, Builder, Gradients, Op, Operator, ShardLike, Typed};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::recompute::Remade;
use crate::slices::Slices;
use crate::tape::{CustomGradient, Entry, Recording, Rule};
use crate::{MicroLoop, Origin, Session, Tape, Value};

/// The gradient of a value so far, and the call that last added to it.
type Partial = (Value, Option<Arc<Origin>>);

struct Pass<'a> {
    session: &'a Session,
    partials: FxHashMap<u64, Partial>,
    /// What has yet to be added to those, and the call that first gave some of it.
    slices: FxHashMap<u64, (Slices, Option<Arc<Origin>>)>,
    /// The loop over micro-batches that the whole pass lies in.
    within: Option<MicroLoop>,
    hooks: FxHashMap<u64, Vec<CustomGradient>>,
}

impl Session {
    /// Uses up a closed tape. Gives the gradient of the sum of `outputs`, each weighted by its
    /// seed or by ones, for each watched value in order.
    pub fn gradients(
        &self,
        tape: &Tape,
        outputs: &[Value],
        seeds: Option<&[Value]>,
    ) -> Result<Vec<Value>> {
        if let Some(seeds) = seeds.filter(|seeds| seeds.len() != outputs.len()) {
            bail!(Value, "{} outputs need as many seeds, not {}", outputs.len(), seeds.len());
        }
        let origin = self.wanted_origin();
        let mut seeded = Vec::with_capacity(outputs.len());
        for (index, y) in outputs.iter().enumerate() {
            let seed = self.as_gradient_of(origin.as_ref(), y.device(), || match seeds {
                None => self.full(1, y.ty()),
                Some(seeds) => self.fit_gradient(&seeds[index], y, "seed"),
            })?;
            seeded.push((y, self.for_each_replica(seed, y, origin.as_ref())?));
        }
        let (watched, gradients) = self.run_backward(tape, seeded, origin.as_ref())?;
        let or_zeros = |(x, gradient): (&Value, Option<Value>)| {
            let zeros =
                || self.as_gradient_of(origin.as_ref(), x.device(), || self.full(0, x.ty()));
            gradient.map_or_else(zeros, Ok)
        };
        watched.iter().zip(gradients).map(or_zeros).collect()
    }

    /// Multiplies a seed by the number of the loss's replicas, if the context asks for that.
    fn for_each_replica(&self, seed: Value, y: &Value, by: Option<&Arc<Origin>>) -> Result<Value> {
        let shards = self.tracer().is_some_and(|tracer| tracer.shards());
        if !shards || !self.runtime().context().parallel.feeding.counts_replicas {
            return Ok(seed);
        }
        self.as_gradient_of(by, y.device(), || {
            self.mul(&seed, &self.apply(ops::CountReplicas, &[&self.detach(y)])?)
        })
    }

    /// Gives a gradient that came from the user the type of the value that it belongs to.
    fn fit_gradient(&self, gradient: &Value, value: &Value, what: &str) -> Result<Value> {
        let is_single = gradient.ty().count() == 1;
        if !is_single && ops::shapes::check_broadcasts_to(gradient.shape(), value.shape()).is_err()
        {
            let (given, needed) = (ShapeText(gradient.shape()), ShapeText(value.shape()));
            bail!(Value, "a {what} of shape {given} does not fit its tensor of shape {needed}");
        }
        let gradient = if is_single { self.reshape(gradient, &[])? } else { gradient.clone() };
        self.broadcast(&self.cast(&gradient, value.dtype())?, value.shape())
    }

    pub(crate) fn run_backward(
        &self,
        tape: &Tape,
        seeded: Vec<(&Value, Value)>,
        origin: Option<&Arc<Origin>>,
    ) -> Result<(Vec<Value>, Vec<Option<Value>>)> {
        let Recording { tracked, watched, mut entries, hooks, .. } =
            std::mem::take(&mut *tape.0.lock());
        let is_watched: FxHashSet<u64> = watched.iter().map(Value::id).collect();
        let within = origin.and_then(|origin| origin.micro_loop);
        let (partials, slices) = Default::default();
        let mut pass = Pass { session: self, partials, slices, within, hooks };
        for (y, seed) in seeded.into_iter().filter(|(y, _)| tracked.contains(&y.id())) {
            pass.accumulate(y, seed, origin)?;
        }
        let mut remade = Remade::default();
        while let Some(entry) = entries.pop() {
            let seed = |y: &Value| pass.total(y, is_watched.contains(&y.id()));
            let seeds: SmallVec<[_; 2]> = entry.outputs.iter().map(seed).collect::<Result<_>>()?;
            if seeds.iter().all(Option::is_none) {
                continue;
            }
            self.runtime().host().check_interrupt()?;
            let wanted: SmallVec<[bool; 4]> =
                entry.inputs.iter().map(|x| tracked.contains(&x.id())).collect();
            if wanted[..] == [true] && pass.collects(&entry, &seeds) {
                continue;
            }
            let (inputs, outputs) = (&entry.inputs[..], &entry.outputs[..]);
            let gradients = self.as_gradient_of(entry.origin.as_ref(), entry.device, || {
                let whole =
                    entry.journal.as_ref().map(|calls| remade.operands(self, &entry, calls));
                let whole = whole.transpose()?;
                let (inputs, outputs) = whole.as_ref().map_or((inputs, outputs), |(x, y)| (x, y));
                self.pull_back(
                    &entry,
                    &Backward { inputs, outputs, seeds: &seeds, wanted: &wanted },
                )
            })?;
            for ((x, gradient), wanted) in inputs.iter().zip(gradients).zip(&wanted) {
                if let (Some(gradient), true) = (gradient, wanted) {
                    pass.accumulate(x, gradient, entry.origin.as_ref())?;
                }
            }
        }
        let gradients = watched.iter().map(|x| pass.total(x, true)).collect::<Result<_>>()?;
        Ok((watched, gradients))
    }

    fn pull_back(&self, entry: &Entry, call: &Backward<Value>) -> Result<Gradients<Value>> {
        match &entry.rule {
            Rule::Op(op) if op.reads().is_some() => op.gradient(self, call),
            Rule::Op(op) => self.through_parts(op, call),
            Rule::Custom(rule) => self.through_custom(rule, call),
            Rule::Call(rule) => rule(self, call),
        }
    }

    /// Differentiates a composition by spelling it out again on a tape of its own.
    fn through_parts(&self, op: &Op, call: &Backward<Value>) -> Result<Gradients<Value>> {
        let inputs = call.inputs.iter().map(|x| self.alias(x)).collect::<Result<Vec<_>>>()?;
        let tape = Tape::default();
        let wanted = || inputs.iter().zip(call.wanted).filter(|(_, wanted)| **wanted);
        wanted().for_each(|(x, _)| tape.watch_value(x));
        let outputs =
            self.on_tape(&tape, || op.expand(self, &inputs.iter().collect::<Vec<_>>()))?;
        let seeded =
            outputs.iter().zip(call.seeds).filter_map(|(y, seed)| Some((y, seed.clone()?)));
        let origin = self.wanted_origin();
        let mut gradients =
            self.run_backward(&tape, seeded.collect(), origin.as_ref())?.1.into_iter();
        call.each(|_| Ok(gradients.next().flatten()))
    }

    fn through_custom(
        &self,
        rule: &CustomGradient,
        call: &Backward<Value>,
    ) -> Result<Gradients<Value>> {
        let or_zeros = |(y, seed): (&Value, &Option<Value>)| {
            seed.clone().map_or_else(|| self.full(0, y.ty()), Ok)
        };
        let seeds =
            call.outputs.iter().zip(call.seeds).map(or_zeros).collect::<Result<Vec<_>>>()?;
        let given = self.with_views(|| rule(self, &seeds))?;
        if given.len() != call.inputs.len() {
            let (given, needed) = (given.len(), call.inputs.len());
            bail!(Value, "a custom gradient gave {given} gradients for {needed} inputs");
        }
        call.each(|input| {
            let fit =
                |gradient| self.fit_gradient(gradient, &call.inputs[input], "custom gradient");
            given[input].as_ref().map(fit).transpose()
        })
    }
}

impl Pass<'_> {
    /// Adds to the gradient of `x`, on the device where `x` lives.
    fn accumulate(&mut self, x: &Value, gradient: Value, by: Option<&Arc<Origin>>) -> Result<()> {
        debug_assert_eq!(x.ty(), gradient.ty());
        let session = self.session;
        let gradient = session.sum_over_micro_batches(x, gradient, by, self.within)?;
        let sum = match self.partials.remove(&x.id()) {
            None if gradient.device() == x.device() => gradient,
            earlier => session.as_gradient_of(by, x.device(), || match earlier {
                Some((earlier, _)) => session.add(&earlier, &gradient),
                None => session.transfer(&gradient, x.device()),
            })?,
        };
        self.partials.insert(x.id(), (sum, by.cloned()));
        Ok(())
    }

    /// Whether the entry is a slice whose gradient can wait for those of its neighbours. Sharding
    /// and loops over micro-batches want each call's gradient apart.
    fn collects(&mut self, entry: &Entry, seeds: &[Option<Value>]) -> bool {
        let (Rule::Op(Op::Slice(slice)), [x], [Some(seed)]) =
            (&entry.rule, &entry.inputs[..], seeds)
        else {
            return false;
        };
        let is_plain = [x.device(), seed.device()] == [entry.device; 2]
            && entry.origin.as_ref().is_none_or(|origin| origin.micro_loop.is_none())
            && !self.session.tracer().is_some_and(|tracer| tracer.shards());
        let Some((axis, stretch)) = Slices::stretch(slice, x.shape()).filter(|_| is_plain) else {
            return false;
        };
        let first = || (Slices::new(axis), entry.origin.clone());
        self.slices.entry(x.id()).or_insert_with(first).0.take(axis, stretch, seed)
    }

    fn run_hooks(&mut self, x: &Value) -> Result<()> {
        let Some((gradient, _)) = self.partials.get_mut(&x.id()) else { return Ok(()) };
        let session = self.session;
        for hook in self.hooks.remove(&x.id()).unwrap_or_default() {
            if let Some(Some(given)) = hook(session, std::slice::from_ref(gradient))?.first() {
                let fitted = session.fit_gradient(given, x, "gradient from a hook")?;
                *gradient = session.transfer(&fitted, x.device())?;
            }
        }
        Ok(())
    }

    /// The finished gradient of `x`. In a sharded graph, it is cut as `x` is.
    fn total(&mut self, x: &Value, keep: bool) -> Result<Option<Value>> {
        let (id, session) = (x.id(), self.session);
        if let Some((slices, by)) = self.slices.remove(&id) {
            let join = || slices.join(session, x.ty());
            self.accumulate(
                x,
                session.as_gradient_of(by.as_ref(), x.device(), join)?,
                by.as_ref(),
            )?;
        }
        if !self.hooks.is_empty() {
            self.run_hooks(x)?;
        }
        let partial =
            if keep { self.partials.get(&id).cloned() } else { self.partials.remove(&id) };
        let Some((gradient, by)) = partial else { return Ok(None) };
        let is_traced = matches!(x.data(), crate::Data::Traced(_));
        if !is_traced || !session.tracer().is_some_and(|tracer| tracer.shards()) {
            return Ok(Some(gradient));
        }
        session.as_gradient_of(by.as_ref(), x.device(), || {
            session.apply(ShardLike, &[&gradient, x]).map(Some)
        })
    }
}
