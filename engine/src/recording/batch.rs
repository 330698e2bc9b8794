//! Plays a function of one example on a batch of them.
//!
//! Invariant: a batched value has its examples along axis 0. An operator takes the first way that
//! is open to it: its rule in `batch_rules`, its parts, one of its sharding factors, or a loop.

use devices::ranks::{Cut, MeshAxis};
use devices::{Device, Result, Shape, TensorType, bail};
use eager::{Session, Tensor, Value};
use ops::{
    Builder, Dims, Factor, Factors, Form, Op, Operator, Share, Slice, Span, Stack, Typed, Values,
};

use super::{Leaf, Live, Player, Recording};

/// Each result with a row for each of the `size` examples, or, where it is the same for all, as it
/// is. The flag tells which.
pub fn play_batched(
    session: &Session,
    recording: &Recording,
    arguments: &[Tensor],
    size: usize,
) -> Result<Vec<(Value, bool)>> {
    let batcher = Batcher { live: Live { session, arguments }, size };
    let results = recording.play(&batcher, &recording.results)?;
    Ok(results.into_iter().map(|y| (y.held, y.is_batched)).collect())
}

pub(super) struct Batcher<'a> {
    pub live: Live<'a>,
    pub size: usize,
}

/// A value of each example.
#[derive(Clone)]
pub(super) struct Each {
    /// Of one example.
    ty: TensorType,
    pub held: Value,
    pub is_batched: bool,
}

impl Typed for Each {
    fn ty(&self) -> &TensorType {
        &self.ty
    }
}

impl Each {
    fn new(held: Value, is_batched: bool) -> Self {
        let ty = TensorType::new(&held.shape()[usize::from(is_batched)..], held.dtype());
        Self { ty, held, is_batched }
    }
}

impl Player for Batcher<'_> {
    fn take(&self, leaf: &Leaf, ty: &TensorType) -> Result<Each> {
        Ok(Each::new(self.live.take(leaf, ty)?, matches!(leaf, Leaf::Argument(_))))
    }

    fn stop(&self, x: &Each) -> Each {
        Each { held: self.live.stop(&x.held), ..x.clone() }
    }

    fn perform(&self, op: &Op, device: Option<Device>, inputs: &[&Each]) -> Result<Values<Each>> {
        self.live.placed(device, || self.emit(op.clone(), inputs))
    }
}

impl Builder for Batcher<'_> {
    type Value = Each;

    fn emit(&self, op: Op, inputs: &[&Each]) -> Result<Values<Each>> {
        let given = |values: Values<Value>, is_batched| {
            Ok(values.into_iter().map(|y| Each::new(y, is_batched)).collect())
        };
        if !inputs.iter().any(|x| x.is_batched) && !matches!(op, Op::Random(_)) {
            let inputs: Vec<_> = inputs.iter().map(|x| &x.held).collect();
            return given(self.live.emit(op, &inputs)?, false);
        }
        if let Some(outputs) = self.by_rule(&op, inputs)? {
            return given(outputs, true);
        }
        if matches!(op.form(), Form::Composition) && self.may_expand(&op) {
            return op.expand(self, inputs);
        }
        match self.by_factor(&op, inputs)? {
            Some(outputs) => given(outputs, true),
            None => given(self.one_by_one(&op, inputs)?, true),
        }
    }
}

fn types_of<'a>(inputs: &[&'a Each]) -> Vec<&'a TensorType> {
    inputs.iter().map(|x| &x.ty).collect()
}

fn axis_of(dims: &Dims, factor: Factor) -> Option<usize> {
    dims.iter().position(|&dim| dim == Some(factor))
}

impl Batcher<'_> {
    /// `shape` with the batch in front.
    pub fn batch_of(&self, shape: &[usize]) -> Shape {
        [self.size].iter().chain(shape).copied().collect()
    }

    /// A row for each example, even if they are all the same.
    pub fn rows(&self, x: &Each) -> Result<Value> {
        self.live.broadcast(&x.held, &self.batch_of(x.shape()))
    }

    pub fn move_axis(&self, x: &Value, from: usize, to: usize) -> Result<Value> {
        let mut order: Shape = (0..x.rank()).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        self.live.transpose(x, &order)
    }

    /// The examples, one after another along their `axis`.
    pub fn merged(&self, x: &Each, axis: usize) -> Result<Value> {
        let mut shape = Shape::from_slice(x.shape());
        shape[axis] *= self.size;
        self.live.reshape(&self.move_axis(&self.rows(x)?, 0, axis)?, &shape)
    }

    /// The reverse of [`Self::merged`], for examples of `shape`.
    pub fn parted(&self, y: &Value, shape: &[usize], axis: usize) -> Result<Value> {
        let mut shape = Shape::from_slice(shape);
        shape.insert(axis, self.size);
        self.move_axis(&self.live.reshape(y, &shape)?, axis, 0)
    }

    /// Whether the parts have the gradient of the whole, or nobody asks for it.
    fn may_expand(&self, op: &Op) -> bool {
        use Op::*;
        op.reads().is_none()
            || !self.live.session.is_recording()
            || matches!(op, AddN(_) | BiasAdd(_) | LayerNorm(_) | Lookup(_))
            || matches!(op, GatherGrad(_) | SliceGrad(_) | TakeAlongGrad(_))
    }

    /// If ranks could each run the operator on their slices along a factor, then examples that lie
    /// one after another along it do not meet either.
    pub fn by_factor(&self, op: &Op, inputs: &[&Each]) -> Result<Option<Values<Value>>> {
        let (given, made) = (types_of(inputs), op.infer(&types_of(inputs))?);
        let made: Vec<_> = made.iter().collect();
        let Some(factors) = op.factors(&given, &made) else { return Ok(None) };
        let with_dims = || inputs.iter().zip(&factors.inputs);
        let fits = |&factor: &Factor| {
            let has = |dims: &Dims| axis_of(dims, factor).is_some();
            let grown = self.grown(&given, &factors.inputs, factor);
            with_dims().all(|(x, dims)| !x.is_batched || has(dims))
                && factors.outputs.iter().all(has)
                && op
                    .infer(&grown.iter().collect::<Vec<_>>())
                    .is_ok_and(|types| types[..] == self.grown(&made, &factors.outputs, factor))
                && runs_on_slices(op, &factors, factor, inputs, &made)
        };
        let repeated = |&factor: &Factor| -> usize {
            let shared = with_dims().filter(|(x, _)| !x.is_batched);
            shared.filter_map(|(x, dims)| axis_of(dims, factor).map(|_| x.ty.count())).sum()
        };
        let Some(factor) = (0..factors.count()).filter(fits).min_by_key(repeated) else {
            return Ok(None);
        };
        let axes = |all: &[Dims]| all.iter().map(|dims| axis_of(dims, factor)).collect::<Vec<_>>();
        let outputs = axes(&factors.outputs).into_iter().flatten().collect::<Vec<_>>();
        self.along(op, op, inputs, &axes(&factors.inputs), &outputs).map(Some)
    }

    fn grown(&self, types: &[&TensorType], dims: &[Dims], factor: Factor) -> Vec<TensorType> {
        let mut grown: Vec<_> = types.iter().map(|&ty| ty.clone()).collect();
        for (ty, dims) in grown.iter_mut().zip(dims) {
            axis_of(dims, factor).into_iter().for_each(|axis| ty.shape[axis] *= self.size);
        }
        grown
    }

    /// Does the work of `op` by running `wide` on examples that are merged along these axes.
    pub fn along(
        &self,
        op: &Op,
        wide: &Op,
        inputs: &[&Each],
        input_axes: &[Option<usize>],
        output_axes: &[usize],
    ) -> Result<Values<Value>> {
        let merge = |(x, axis): (&&Each, &Option<usize>)| match axis {
            Some(axis) => self.merged(x, *axis),
            None => Ok(x.held.clone()),
        };
        let merged = inputs.iter().zip(input_axes).map(merge).collect::<Result<Vec<_>>>()?;
        let outputs = self.live.emit(wide.clone(), &merged.iter().collect::<Vec<_>>())?;
        let types = op.infer(&types_of(inputs))?;
        let outputs = outputs.iter().zip(&types).zip(output_axes);
        outputs.map(|((y, ty), &axis)| self.parted(y, &ty.shape, axis)).collect()
    }

    fn one_by_one(&self, op: &Op, inputs: &[&Each]) -> Result<Values<Value>> {
        let b = &self.live;
        let run = |example: usize| {
            let own = |x: &&Each| match x.is_batched {
                true => {
                    let row = Slice::along(x.held.shape(), 0, Span::of(example, 1));
                    b.reshape(&b.apply(row, &[&x.held])?, x.shape())
                }
                false => Ok(x.held.clone()),
            };
            let own = inputs.iter().map(own).collect::<Result<Vec<_>>>()?;
            b.emit(op.clone(), &own.iter().collect::<Vec<_>>())
        };
        let runs = (0..self.size).map(run).collect::<Result<Vec<_>>>()?;
        let stack = |(at, ty): (usize, &TensorType)| match self.size {
            0 => b.full(0, &TensorType::new(&self.batch_of(&ty.shape), ty.dtype)),
            _ => b.apply(Stack { axis: 0 }, &runs.iter().map(|all| &all[at]).collect::<Vec<_>>()),
        };
        op.infer(&types_of(inputs))?.iter().enumerate().map(stack).collect()
    }
}

/// Whether a rank would need neither its place nor its neighbours, were `factor` cut.
fn runs_on_slices(
    op: &Op,
    factors: &Factors,
    factor: Factor,
    inputs: &[&Each],
    outputs: &[&TensorType],
) -> bool {
    let mut cuts = vec![Cut::WHOLE; factors.count()];
    cuts[factor] = Cut::along(MeshAxis { stride: 1, size: 2 });
    let share = Share { cuts: &cuts, inputs: &types_of(inputs), outputs };
    matches!(op.on_slices(&Unwilling, &share, inputs), Ok(None))
}

struct Unwilling;

impl Builder for Unwilling {
    type Value = Each;

    fn emit(&self, op: Op, _: &[&Each]) -> Result<Values<Each>> {
        bail!(Runtime, "a rank would need {}", op.name())
    }
}
