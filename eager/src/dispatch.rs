//! The one point that every operator passes: placement, then a kernel or the trace, then tapes.

use std::sync::Arc;

use devices::ranks::{Layout, Sharded};
use devices::{Array, DType, Device, Kernel, Result, Scalar, TensorType};
use ops::{Builder, Form, Op, Operator, Transfer, Typed, Types, Values};
use smallvec::SmallVec;

use crate::tape::Rule;
use crate::{Data, RandomState, Session, Stream, Value, execute, execute_on_arrays};

const MOST_DIRECT_INPUTS: usize = 3;
/// A loop that never ends would otherwise fill the memory with its trace.
const MOST_TRACED: usize = 1 << 21;

impl Builder for Session {
    type Value = Value;

    #[inline]
    fn emit(&self, op: Op, inputs: &[&Value]) -> Result<Values<Value>> {
        self.dispatch(&op, inputs).map_err(|error| error.in_operator(op.name()))
    }

    #[inline]
    fn apply(&self, op: impl Into<Op>, inputs: &[&Value]) -> Result<Value> {
        match (op.into(), inputs) {
            (Op::Unary(op), &[x]) => self.apply_elementwise(op, [x]),
            (Op::Binary(op), &[x, y]) => self.apply_elementwise(op, [x, y]),
            (op, _) => self.apply_any(op, inputs),
        }
    }

    /// A number is an argument of the kernel that uses it, so it is made in place, by no kernel.
    #[inline]
    fn scalar(&self, value: Scalar, dtype: DType) -> Result<Value> {
        Ok(self.value(self.machine().scalar(value, dtype, self.device())?))
    }
}

#[inline]
pub(crate) fn infer(op: &Op, inputs: &[&Value]) -> Result<Types> {
    let types = match inputs {
        [x] => op.infer(&[x.ty()]),
        [x, y] => op.infer(&[x.ty(), y.ty()]),
        _ => op.infer(&inputs.iter().map(|x| x.ty()).collect::<SmallVec<[_; 8]>>()),
    }?;
    for ty in &types {
        ty.check_size()?;
    }
    Ok(types)
}

impl Session {
    /// A new value that holds `array`.
    #[inline]
    pub fn value(&self, array: Array) -> Value {
        Value::of_array(self.runtime().next_id(), array)
    }

    /// `value` on `device`. Its gradient moves back.
    pub fn transfer(&self, value: &Value, device: Device) -> Result<Value> {
        if value.device() == device {
            return Ok(value.clone());
        }
        self.apply(Transfer { to: device }, &[value])
    }

    /// The same numbers, cut off from every tape.
    pub fn detach(&self, value: &Value) -> Value {
        value.renamed(self.runtime().next_id())
    }

    /// The input of the next random draw of `stream`.
    pub fn random_key(&self, stream: Stream) -> Result<Value> {
        if let Some(tracer) = self.tracer() {
            return Ok(self.staging.note_draw(stream, tracer.random_key(stream, self.device())));
        }
        let key = self.runtime().random().draw(stream);
        Ok(self.value(RandomState::operand(self.machine(), key, self.device())?))
    }

    /// Where `op` runs. A view stays with its input unless it is placed, since it computes nothing.
    #[inline]
    pub(crate) fn device_for(&self, op: &Op, inputs: &[&Value]) -> Device {
        match (op, self.placement()) {
            (Op::Transfer(Transfer { to }), _) => *to,
            (_, Some(device)) => device,
            _ => match (self.runtime().device(), inputs) {
                (device, [x]) if x.device() != device && matches!(op.form(), Form::View) => {
                    x.device()
                }
                (device, _) => device,
            },
        }
    }

    fn apply_any(&self, op: Op, inputs: &[&Value]) -> Result<Value> {
        Ok(self.emit(op, inputs)?.pop().expect("the operator has an output"))
    }

    /// [`Self::dispatch`] for the commonest calls, compiled for their own type and number of inputs.
    #[inline(never)]
    fn apply_elementwise<O, const N: usize>(&self, op: O, inputs: [&Value; N]) -> Result<Value>
    where
        O: Operator + Into<Op>,
    {
        let device = self.device();
        let is_at_hand = |x: &&Value| x.device() == device && x.array().is_some();
        let is_seen = self.is_tracing() || self.is_recording() || self.observation.is_active();
        let (Form::Kernel(kernel), false, true) =
            (op.form(), is_seen, inputs.iter().all(is_at_hand))
        else {
            return self.apply_any(op.into(), &inputs);
        };
        let run = || {
            let types = op.infer(&inputs.map(|x| x.ty()))?;
            self.launch(&kernel, &inputs, &types[0], device)
        };
        run().map_err(|error| error.in_operator(op.name()))
    }

    fn dispatch(&self, op: &Op, inputs: &[&Value]) -> Result<Values<Value>> {
        let types = infer(op, inputs)?;
        let device = self.device_for(op, inputs);
        if inputs.iter().any(|x| x.device() != device) && !matches!(op, Op::Transfer(_)) {
            let moved: SmallVec<[Value; 3]> =
                inputs.iter().map(|x| self.transfer(x, device)).collect::<Result<_>>()?;
            return self.dispatch(op, &moved.iter().collect::<SmallVec<[_; 3]>>());
        }
        if let Some(tracer) = self.tracer() {
            if tracer.position() >= MOST_TRACED {
                tracer.abandon(self, &format!("has more than {MOST_TRACED} operators"))?;
                return self.dispatch(op, inputs);
            }
            let origin = self.origin_of(op);
            tracer.check(self, op, inputs, &origin)?;
            let outputs = tracer.record(op, inputs, types, device, origin.clone())?;
            self.record(|| Rule::Op(op.clone()), inputs, &outputs, device, Some(origin))?;
            return Ok(outputs);
        }
        if self.observation.is_active() {
            return match self.is_observed() {
                true => self.dispatch_observed(op, inputs, device),
                false => self.dispatch_profiled(op, inputs, device),
            };
        }
        if !self.is_recording() {
            return self.run(op, inputs, types, device);
        }
        if op.reads().is_none() && matches!(op.form(), Form::Composition) {
            // Taping the parts now saves the backward pass from computing them again.
            let mut outputs = self.on_device(device, || op.expand(self, inputs))?;
            for y in outputs.iter_mut().filter(|y| inputs.iter().any(|x| x.id() == y.id())) {
                *y = self.alias(y)?;
            }
            return Ok(outputs);
        }
        let outputs = self.run(op, inputs, types, device)?;
        self.note_for_recompute(op, inputs, &outputs, device)?;
        self.record(|| Rule::Op(op.clone()), inputs, &outputs, device, None)?;
        Ok(outputs)
    }

    #[inline]
    fn run(
        &self,
        op: &Op,
        inputs: &[&Value],
        types: Types,
        device: Device,
    ) -> Result<Values<Value>> {
        // Nearly every call is of this kind, and for a tiny tensor the general way doubles its cost.
        if let ([ty], Form::Kernel(kernel)) = (&types[..], op.form())
            && inputs.len() <= MOST_DIRECT_INPUTS
            && inputs.iter().all(|x| x.array().is_some())
        {
            let mut outputs = Values::new();
            outputs.push(self.launch(&kernel, inputs, ty, device)?);
            return Ok(outputs);
        }
        self.run_any(op, inputs, types, device)
    }

    #[inline(always)]
    fn launch(
        &self,
        kernel: &Kernel,
        inputs: &[&Value],
        ty: &TensorType,
        device: Device,
    ) -> Result<Value> {
        let machine = self.machine();
        let output = machine.empty(ty, device)?;
        let target = [output.operand()];
        let (mut sources, mut elements) = ([target[0]; MOST_DIRECT_INPUTS], ty.count());
        for (source, array) in sources.iter_mut().zip(inputs.iter().filter_map(|x| x.array())) {
            *source = array.operand();
            elements = elements.max(source.count());
        }
        let sources = &sources[..inputs.len()];
        self.runtime().run_sized(elements, || machine.launch(kernel, sources, &target))?;
        let (id, ty) = (self.runtime().next_id(), TensorType::new(&ty.shape, ty.dtype));
        Ok(Value::new(id, ty, device, Data::Array(output)))
    }

    #[inline(never)]
    fn run_any(
        &self,
        op: &Op,
        inputs: &[&Value],
        types: Types,
        device: Device,
    ) -> Result<Values<Value>> {
        let runtime = &**self.runtime();
        let machine = runtime.machine();
        let sizes = inputs.iter().map(|x| x.ty()).chain(&types).map(TensorType::count);
        let elements = sizes.fold(0, usize::saturating_add);
        let arrays: SmallVec<[&Array; 3]> = inputs.iter().map_while(|x| x.array()).collect();
        let mut outputs = Values::new();
        let mut push = |ty, data| outputs.push(Value::new(runtime.next_id(), ty, device, data));
        if arrays.len() == inputs.len() && !matches!(op, Op::Communicate(_)) {
            let results = runtime
                .run_sized(elements, || execute_on_arrays(machine, op, &arrays, &types, device))?;
            types.into_iter().zip(results).for_each(|(ty, array)| push(ty, Data::Array(array)));
        } else {
            let parallel = runtime.context().parallel;
            let ranks = parallel.device_num;
            // Another process may keep a collective waiting for any time.
            let may_wait = parallel.in_job && matches!(op, Op::Communicate(_));
            let elements = if may_wait { usize::MAX } else { elements };
            let results = runtime
                .run_sized(elements, || execute(machine, op, inputs, &types, device, ranks))?;
            for (ty, data) in types.into_iter().zip(results) {
                let data = match data {
                    Data::Array(array) if parallel.shards() && stays_whole(inputs, &ty) => {
                        let layout = Layout::replicated(ranks, ty.rank());
                        let whole = Sharded { layout, ty: ty.clone(), slices: vec![array; ranks] };
                        Data::Sharded(Arc::new(whole))
                    }
                    other => other,
                };
                push(ty, data);
            }
        }
        Ok(outputs)
    }
}

/// Whether a result comes from whole tensors of a sharded program, such as a weight's gradient.
/// If it lost that mark, the next compiled call could take it for each rank's batch.
fn stays_whole(inputs: &[&Value], output: &TensorType) -> bool {
    let is_whole = |x: &&&Value| matches!(x.data(), Data::Sharded(_));
    let mut whole = inputs.iter().filter(is_whole).filter(|x| x.ty().count() > 1).peekable();
    let rest_are_numbers = inputs.iter().all(|x| is_whole(&x) || x.ty().count() == 1);
    whole.peek().is_some() && (rest_are_numbers || whole.any(|x| x.shape() == &output.shape[..]))
}
