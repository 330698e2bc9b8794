//! How operators take a batch, where their attributes name axes or state shapes.

use devices::{Axes, ConvolutionPart as Part, Geometry, Kernel, Result, Shape};
use eager::Value;
use ops::{
    ArgExtreme, ArgExtremeWithValue, BroadcastTo, Builder, Concat, Convolution, CumSum, Form,
    Gather, LayerNorm, Mean, Op, Operator, Order, Random, Range, Reduce, Reshape, RunningSum,
    Slice, Softmax, Sort, Span, TakeAlong, Transpose, Typed, Values, Window, WriteWindow,
};

use super::batch::{Batcher, Each};

fn shifted(axes: Axes) -> Axes {
    axes.iter().map(|axis| axis + 1).collect()
}

impl Batcher<'_> {
    /// The batched outputs, if the operator has a rule.
    pub(super) fn by_rule(&self, op: &Op, inputs: &[&Each]) -> Result<Option<Values<Value>>> {
        let (b, x) = (&self.live, inputs[0]);
        let on = |op: Op, operand: &dyn Fn(&Each) -> Result<Value>| {
            let operands = inputs.iter().map(|x| operand(x)).collect::<Result<Vec<_>>>()?;
            b.emit(op, &operands.iter().collect::<Vec<_>>()).map(Some)
        };
        if let Some(op) = self.with_leading_axis(op, x) {
            return on(op, &|x| self.rows(x));
        }
        let rank = inputs.iter().map(|x| x.rank()).max().unwrap_or(0);
        let aligned = |x: &Each| self.aligned(x, rank);
        let y = match op {
            Op::Unary(_) | Op::Binary(_) | Op::Select(_) | Op::Cast(_) | Op::Activation(_) => {
                return on(op.clone(), &aligned);
            }
            Op::Duplicate(_) | Op::Transfer(_) | Op::WrapIndices(_) => {
                return on(op.clone(), &aligned);
            }
            // One large product is faster than many small ones.
            Op::MatMul(_) => {
                let is_one_sided = inputs.iter().filter(|x| x.is_batched).count() == 1;
                let large = (is_one_sided && rank == 2).then(|| self.by_factor(op, inputs));
                return match large.transpose()?.flatten() {
                    None => on(op.clone(), &aligned),
                    found => Ok(found),
                };
            }
            Op::LayerNorm(norm) if !inputs[1].is_batched && !inputs[2].is_batched => {
                return on(LayerNorm { axis: norm.axis + 1, ..*norm }.into(), &|x| {
                    Ok(x.held.clone())
                });
            }
            Op::Convolution(op) if self.size > 0 => return self.convolve(op, inputs).map(Some),
            Op::BroadcastTo(BroadcastTo { shape }) => {
                b.broadcast(&self.aligned(x, shape.len())?, &self.batch_of(shape))?
            }
            Op::WriteWindow(WriteWindow { window }) => {
                let new = self.aligned(inputs[1], window.shape.len())?;
                b.apply(WriteWindow { window: self.windows(window, x) }, &[&self.rows(x)?, &new])?
            }
            Op::Random(draw) => {
                b.apply(Random { shape: self.batch_of(&draw.shape), ..*draw }, &[&x.held])?
            }
            Op::Gather(Gather { axis }) => self.gather(*axis, x, inputs[1])?,
            _ => {
                let Form::Kernel(Kernel::Scatter { axis, .. }) = op.form() else { return Ok(None) };
                let indices = self.in_own_table(inputs[1], x.shape()[axis])?;
                let updates = self.move_axis(&self.rows(inputs[2])?, 0, axis)?;
                let tables = b.apply(op.clone(), &[&self.merged(x, axis)?, &indices, &updates])?;
                self.parted(&tables, x.shape(), axis)?
            }
        };
        Ok(Some([y].into_iter().collect()))
    }

    /// The operator that does the same to each row of its inputs. `x` is the first of those.
    fn with_leading_axis(&self, op: &Op, x: &Each) -> Option<Op> {
        let extreme = |op: &ArgExtreme| ArgExtreme { axis: op.axis + 1, ..*op };
        let order = |op: &Order| Order { axis: op.axis + 1, ..*op };
        Some(match op {
            Op::Reduce(op) => Reduce { axes: shifted(op.axes), ..*op }.into(),
            Op::Mean(op) => Mean { axes: shifted(op.axes), ..*op }.into(),
            Op::ArgExtreme(op) => extreme(op).into(),
            Op::ArgExtremeWithValue(op) => ArgExtremeWithValue(extreme(&op.0)).into(),
            Op::CumSum(op) => CumSum { axis: op.axis + 1 }.into(),
            Op::RunningSum(op) => RunningSum { axis: op.axis + 1, ..*op }.into(),
            Op::Softmax(op) => Softmax { axis: op.axis + 1, ..*op }.into(),
            Op::Order(op) => order(op).into(),
            Op::Sort(op) => Sort(order(&op.0)).into(),
            Op::Concat(op) => Concat { axis: op.axis + 1 }.into(),
            Op::TakeAlong(op) => TakeAlong { axis: op.axis + 1 }.into(),
            Op::Reshape(op) => Reshape { shape: self.batch_of(&op.shape) }.into(),
            Op::Window(op) => Window { window: self.windows(&op.window, x) }.into(),
            Op::Transpose(op) => {
                let order = [0].into_iter().chain(op.order.iter().map(|axis| axis + 1)).collect();
                Transpose { order }.into()
            }
            Op::Slice(op) => {
                let spans = [Span::of(0, self.size)].iter().chain(&op.spans).copied().collect();
                Slice { spans }.into()
            }
            _ => return None,
        })
    }

    /// `x`, ready to broadcast against batches of examples with `rank` axes.
    fn aligned(&self, x: &Each, rank: usize) -> Result<Value> {
        if !x.is_batched {
            return Ok(x.held.clone());
        }
        let mut shape = Shape::from_elem(1, rank - x.rank());
        shape.extend_from_slice(x.shape());
        self.live.reshape(&x.held, &self.batch_of(&shape))
    }

    /// `window` in each row of `base`.
    fn windows(&self, window: &Geometry, base: &Each) -> Geometry {
        let mut all = window.clone();
        all.shape.insert(0, self.size);
        all.strides.insert(0, base.ty().count() as isize);
        all
    }

    /// Each example's indices, into tables of `length` rows that lie one after another.
    fn in_own_table(&self, indices: &Each, length: usize) -> Result<Value> {
        let b = &self.live;
        let starts = Range { step: (length as i64).into(), ..Range::indices(self.size) };
        let spaced = self.batch_of(&Shape::from_elem(1, indices.rank()));
        b.add(&indices.held, &b.reshape(&b.apply(starts, &[])?, &spaced)?)
    }

    fn gather(&self, axis: usize, table: &Each, indices: &Each) -> Result<Value> {
        let (table, indices) = match (table.is_batched, indices.is_batched) {
            (_, false) => {
                return self.live.apply(Gather { axis: axis + 1 }, &[&table.held, &indices.held]);
            }
            (false, _) => (table.held.clone(), indices.held.clone()),
            _ => (self.merged(table, axis)?, self.in_own_table(indices, table.shape()[axis])?),
        };
        self.move_axis(&self.live.apply(Gather { axis }, &[&table, &indices])?, axis, 0)
    }

    /// Examples that share a weight are more images, and those that do not are more groups.
    fn convolve(&self, op: &Convolution, inputs: &[&Each]) -> Result<Values<Value>> {
        let sources = op.gives.sources();
        let weight = sources.iter().position(|&part| part == Part::Weight);
        let is_shared = weight.is_some_and(|at| !inputs[at].is_batched);
        let axis = |part| match part {
            Part::Weight => (!is_shared).then_some(0),
            _ => Some(usize::from(!is_shared)),
        };
        let groups = if is_shared { op.groups } else { op.groups * self.size };
        let (own, wide) = (op.clone().into(), Convolution { groups, ..*op }.into());
        self.along(&own, &wide, inputs, &sources.map(axis), axis(op.gives).as_slice())
    }
}
