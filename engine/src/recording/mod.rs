//! A function's operators, noted on types alone, to be played again through any [`Builder`].
//!
//! `vmap` plays a recording on batches, and `export` into a file. Unlike a graph's trace, a
//! recording can be taken inside a trace or another recording, and it says where gradients stop.

mod batch;
mod batch_rules;
mod recorder;

use std::ops::Range;
use std::sync::Arc;

use devices::{Device, Result, Source, TensorType, bail};
use eager::{Session, Stream, Tensor, Value};
use ops::{Builder, Op, Values};

pub use batch::play_batched;
pub use recorder::{Purpose, Recorder};

/// A value's position in [`Recording::types`].
pub type Place = usize;

/// Each value is made by one step, before the steps that use it.
#[derive(Default)]
pub struct Recording {
    pub types: Vec<TensorType>,
    pub steps: Vec<Step>,
    pub results: Vec<Place>,
    /// The first and the last value of each tensor from outside that the function writes.
    pub writes: Vec<(Place, Place)>,
}

pub struct Step {
    pub action: Action,
    pub inputs: Vec<Place>,
    pub outputs: Range<Place>,
    pub source: Option<Source>,
}

pub enum Action {
    Take(Leaf),
    /// Gives its input, through which no gradient flows.
    Stop,
    /// Gives its first input, whose gradient reached the others through the user's code. That is
    /// not recorded, so asking for it is an error.
    Bar,
    Apply(Op, Option<Device>),
}

/// What comes from outside the function.
pub enum Leaf {
    Argument(usize),
    /// It is read when the recording is played.
    Tensor(Tensor),
    Value(Value),
    /// The key of the stream's next draw.
    Key(Stream),
}

pub trait Player: Builder {
    fn take(&self, leaf: &Leaf, ty: &TensorType) -> Result<Self::Value>;

    fn stop(&self, x: &Self::Value) -> Self::Value;

    fn bar(&self, inputs: &[&Self::Value]) -> Result<Self::Value> {
        Ok(inputs[0].clone())
    }

    fn perform(
        &self,
        op: &Op,
        _device: Option<Device>,
        inputs: &[&Self::Value],
    ) -> Result<Values<Self::Value>> {
        self.emit(op.clone(), inputs)
    }
}

impl Recording {
    /// Appends a step, and gives the places of its outputs.
    pub fn push(
        &mut self,
        action: Action,
        inputs: Vec<Place>,
        types: impl IntoIterator<Item = TensorType>,
        source: Option<Source>,
    ) -> Range<Place> {
        let first = self.types.len();
        self.types.extend(types);
        let outputs = first..self.types.len();
        self.steps.push(Step { action, inputs, outputs: outputs.clone(), source });
        outputs
    }

    /// The values at `wanted`. Steps that they do not need are skipped, and each other value is
    /// dropped after its last use.
    pub fn play<P: Player>(&self, player: &P, wanted: &[Place]) -> Result<Vec<P::Value>> {
        let mut uses = vec![0usize; self.types.len()];
        wanted.iter().for_each(|&place| uses[place] += 1);
        let mut needed = Vec::new();
        for step in self.steps.iter().rev() {
            if uses[step.outputs.clone()].iter().any(|&count| count > 0) {
                step.inputs.iter().for_each(|&place| uses[place] += 1);
                needed.push(step);
            }
        }
        let mut values: Vec<Option<P::Value>> = vec![None; uses.len()];
        for step in needed.into_iter().rev() {
            let inputs: Vec<_> = step.inputs.iter().flat_map(|&place| &values[place]).collect();
            let outputs = self.play_step(player, step, &inputs);
            let outputs = outputs.map_err(|error| error.at(step.source.as_ref()))?;
            for (place, value) in step.outputs.clone().zip(outputs) {
                values[place] = (uses[place] > 0).then_some(value);
            }
            for &place in &step.inputs {
                uses[place] -= 1;
                values[place].take_if(|_| uses[place] == 0);
            }
        }
        Ok(wanted.iter().filter_map(|&place| values[place].clone()).collect())
    }

    fn play_step<P: Player>(
        &self,
        player: &P,
        step: &Step,
        inputs: &[&P::Value],
    ) -> Result<Values<P::Value>> {
        let value = match &step.action {
            Action::Apply(op, device) => return player.perform(op, *device, inputs),
            Action::Take(leaf) => player.take(leaf, &self.types[step.outputs.start])?,
            Action::Stop => player.stop(inputs[0]),
            Action::Bar => player.bar(inputs)?,
        };
        Ok([value].into_iter().collect())
    }
}

/// Plays operators as if the function were called, so tapes and traces see them.
pub struct Live<'a> {
    pub session: &'a Session,
    pub arguments: &'a [Tensor],
}

impl Live<'_> {
    /// Runs `work`, whose operators go to `device` if there is one.
    fn placed<T>(&self, device: Option<Device>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.session.runtime().host().check_interrupt()?;
        match device {
            Some(device) => self.session.on_device(device, work),
            None => work(),
        }
    }
}

impl Builder for Live<'_> {
    type Value = Value;

    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Values<Value>> {
        self.session.emit(op, inputs)
    }
}

impl Player for Live<'_> {
    fn take(&self, leaf: &Leaf, _: &TensorType) -> Result<Value> {
        match leaf {
            Leaf::Argument(position) => self.session.read(&self.arguments[*position]),
            Leaf::Tensor(tensor) => self.session.read(tensor),
            Leaf::Value(value) => Ok(value.clone()),
            Leaf::Key(stream) => self.session.random_key(*stream),
        }
    }

    fn stop(&self, x: &Value) -> Value {
        self.session.detach(x)
    }

    fn bar(&self, inputs: &[&Value]) -> Result<Value> {
        let refuse = |_: &Session, _: &[Value]| {
            bail!(Runtime, "the exported network has a custom gradient, which its file lacks")
        };
        Ok(self.session.custom_gradient(&inputs[1..], &inputs[..1], Arc::new(refuse))?.remove(0))
    }

    fn perform(&self, op: &Op, device: Option<Device>, inputs: &[&Value]) -> Result<Values<Value>> {
        self.placed(device, || self.emit(op.clone(), inputs))
    }
}
