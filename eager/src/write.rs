//! Writes. A write gives a root a new value.
//!
//! Invariant: memory is overwritten only if nothing else can reach it, or if it is shared with
//! another library, whose users expect to see the write. Nothing keeps a value in shared memory.

use devices::{Array, Operand, Result, ShapeText, bail};
use ops::{Builder, Duplicate, Form, Op, Operator, Typed, WriteWindow};
use smallvec::SmallVec;

use crate::profile::touching;
use crate::tape::Rule;
use crate::{Data, Session, Tensor, Value};

impl Session {
    /// Overwrites `target` with `value`, which is cast and broadcast to fit.
    pub fn write(&self, target: &Tensor, value: &Value) -> Result<()> {
        let ty = target.ty();
        ops::shapes::check_broadcasts_to(value.shape(), &ty.shape)?;
        let value = self.cast(value, ty.dtype)?;
        self.prepare_write(target, false)?;
        if target.is_view() || *value.ty() != ty {
            let write = WriteWindow { window: target.window() };
            return self.update(write.into(), &[target.base()], &[&value]);
        }
        self.replace(target, &value)
    }

    /// As [`Self::write`], but a NumPy array that shares a root's memory keeps the old elements.
    pub fn renew(&self, target: &Tensor, value: &Value) -> Result<()> {
        if !target.is_view() && !self.is_tracing() && target.peek().is_shared() {
            target.rebind(self.saved(&target.peek())?);
        }
        self.write(target, value)
    }

    /// Gives the root `target` a new value, which may have another shape.
    pub fn replace(&self, target: &Tensor, value: &Value) -> Result<()> {
        if let Some(substitute) = self.substitute_for(target) {
            return self.replace(&substitute, value);
        }
        if self.is_tracing() && !target.is_view() {
            self.prepare_write(target, target.ty() != *value.ty())?;
        }
        if target.is_view() {
            bail!(Value, "a view cannot take the new shape {}", ShapeText(value.shape()));
        }
        // A value of its own keeps the target's gradient apart from the source's.
        let value = self.alias(value)?;
        self.note_micro_write(target)?;
        match self.tracer() {
            Some(tracer) if tracer.write(self, target, &value)? => Ok(()),
            _ => self.store(target, value),
        }
    }

    /// May end the trace, and so turn a stand-in into a view.
    #[inline]
    fn prepare_write(&self, target: &Tensor, changes_type: bool) -> Result<()> {
        match self.tracer() {
            Some(tracer) if self.substitute_for(target.base()).is_none() => {
                tracer.prepare_write(self, target.base(), changes_type)
            }
            _ => Ok(()),
        }
    }

    /// The same numbers as a new value, through which gradients flow.
    pub fn alias(&self, value: &Value) -> Result<Value> {
        let alias = self.detach(value);
        if self.is_recording() {
            self.tracer().inspect(|tracer| tracer.note_alias(value, &alias, None));
            let origin = self.wanted_origin();
            let rule = || Rule::Op(Duplicate.into());
            self.record(rule, &[value], std::slice::from_ref(&alias), value.device(), origin)?;
        }
        Ok(alias)
    }

    /// Makes `value` the value of `root`, unseen by tapes and traces.
    pub fn store(&self, root: &Tensor, value: Value) -> Result<()> {
        let old = root.peek();
        // One array cannot stand for what several ranks hold, so the sharing ends there.
        let is_spread = matches!(value.data(), Data::Sharded(_) | Data::PerRank(_));
        match old.array() {
            Some(shared) if old.is_shared() && old.ty() == value.ty() && !is_spread => {
                let source = self.whole(&value)?;
                let may_overlap = source.buffer().is_shared();
                let source = if may_overlap { self.machine().duplicate(&source)? } else { source };
                self.machine().copy(&source, shared)?;
                root.rebind(old.renamed(value.id()));
            }
            _ => root.rebind(self.fit_for_root(value)?),
        }
        Ok(())
    }

    /// Runs `op` on `targets` followed by `others`, and writes its outputs to `targets`.
    pub fn update(&self, op: Op, targets: &[&Tensor], others: &[&Value]) -> Result<()> {
        let olds: SmallVec<[Value; 3]> =
            targets.iter().map(|t| self.read(t)).collect::<Result<_>>()?;
        let inputs: SmallVec<[&Value; 6]> = olds.iter().chain(others.iter().copied()).collect();
        let in_place = self.update_in_place(&op, targets, &inputs);
        if in_place.map_err(|error| error.in_operator(op.name()))? {
            return Ok(());
        }
        let outputs = self.emit(op, &inputs)?;
        targets.iter().zip(&outputs).try_for_each(|(target, value)| self.write(target, value))
    }

    /// Lets the kernel overwrite the targets' memory, if nobody could tell. Says whether it did.
    fn update_in_place(&self, op: &Op, targets: &[&Tensor], inputs: &[&Value]) -> Result<bool> {
        let Form::Kernel(kernel) = op.form() else { return Ok(false) };
        let device = self.device_for(op, inputs);
        let shared_inputs = inputs.iter().filter(|x| x.is_shared()).count();
        let is_free = |(index, target): (usize, &&Tensor)| {
            let old = inputs[index];
            let is_private = old.is_exclusive(2) || (old.is_shared() && shared_inputs == 1);
            is_private && !target.is_view() && kernel.overwritable(index).contains(&index)
        };
        let is_here = |x: &&Value| x.array().is_some() && x.device() == device;
        let needs_old = self.is_recording() && op.reads().is_some_and(|reads| reads.inputs);
        if self.is_tracing()
            || self.is_observed()
            || self.saved.borrow().is_some()
            || needs_old
            || !inputs.iter().all(is_here)
            || !targets.iter().enumerate().all(is_free)
        {
            return Ok(false);
        }
        let types = crate::dispatch::infer(op, inputs)?;
        if !types.iter().eq(inputs[..targets.len()].iter().map(|old| old.ty())) {
            return Ok(false);
        }
        let arrays = || inputs.iter().filter_map(|x| x.array());
        let operands: SmallVec<[Operand; 6]> = arrays().map(Array::operand).collect();
        let machine = self.machine();
        let elements = inputs[inputs.len() - 1].ty().count().max(types[0].count());
        let launch = || machine.launch(&kernel, &operands, &operands[..targets.len()]);
        let size = |_: &()| touching(inputs.iter().chain(&inputs[..targets.len()]).copied());
        self.profiled(op.name(), device, || self.runtime().run_sized(elements, launch), size)?;
        let written = arrays().take(targets.len()).map(|array| {
            array.buffer().mark_written();
            Value::new(self.runtime().next_id(), array.ty(), device, Data::Array(array.clone()))
        });
        let outputs: SmallVec<[Value; 3]> = written.collect();
        self.record(|| Rule::Op(op.clone()), inputs, &outputs, device, self.wanted_origin())?;
        targets.iter().zip(outputs).for_each(|(target, value)| target.rebind(value));
        Ok(true)
    }
}
