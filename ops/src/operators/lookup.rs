//! Operators that find rows of a table by index, and that collect rows under an index.

use devices::ranks::Cut;

use super::prelude::*;
use crate::{Gather, Scatter, Slice, Span, WrapIndices};

/// `indices`, counted from the first row of this rank's block of a table with `rows` in all.
fn from_own_block<B: Builder>(
    b: &B,
    cut: &Cut,
    rows: usize,
    indices: &B::Value,
) -> Result<B::Value> {
    b.sub(&b.cast(indices, DType::Int64)?, &b.block_start(cut, (rows / cut.count()) as i64)?)
}

/// `indices - offset` as `Int64`, and where that lies in `0..rows`.
fn among<B: Builder>(b: &B, indices: &B::Value, offset: i64, rows: usize) -> Result<[B::Value; 2]> {
    let int = |number: i64| b.scalar(number.into(), DType::Int64);
    let mut row = b.cast(indices, DType::Int64)?;
    if offset != 0 {
        row = b.sub(&row, &int(offset)?)?;
    }
    let from_start = b.apply(Binary::GreaterEqual, &[&row, &int(0)?])?;
    let before_end = b.apply(Binary::Less, &[&row, &int(rows as i64)?])?;
    Ok([b.apply(Binary::And, &[&from_start, &before_end])?, row])
}

/// Row `index - offset` of the table for each index, or zeros if it has no such row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub offset: i64,
}

impl Operator for Lookup {
    fn name(&self) -> &'static str {
        "EmbeddingLookup"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_axis(0, inputs[0])?;
        check_integers(inputs[1])?;
        one(spliced(&inputs[0].shape, 0, &inputs[1].shape), inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let (table, indices) = (inputs[0], inputs[1]);
        if table.shape()[0] == 0 {
            return Ok(smallvec![b.full(0, &self.infer(&[table.ty(), indices.ty()])?[0])?]);
        }
        let [is_held, row] = among(b, indices, self.offset, table.shape()[0])?;
        let rows = b.apply(Gather { axis: 0 }, &[table, &b.masked(&is_held, &row)?])?;
        let mut spaced = Shape::from_slice(indices.shape());
        spaced.resize(rows.rank(), 1);
        Ok(smallvec![b.masked(&b.reshape(&is_held, &spaced)?, &rows)?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let sum = SegmentReduce::sum(g.inputs[0].shape()[0], self.offset);
        g.only(0, || b.apply(sum.clone(), &[g.seed(), &g.inputs[1]]))
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        Gather { axis: 0 }.factors(inputs, outputs)
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let Some(cut) = share.cut(0) else { return Ok(None) };
        let indices = from_own_block(b, cut, share.inputs[0].shape[0], inputs[1])?;
        b.emit(self.clone().into(), &[inputs[0], &indices]).map(Some)
    }

    fn refusal(&self, asked: &Asked) -> Option<String> {
        Gather { axis: 0 }.refusal(asked)
    }
}

/// Takes rows and an id for each. Segment `i` is the sum, maximum or minimum of the rows whose id
/// is `i + offset`. Rows with any other id are left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SegmentReduce {
    pub reduction: Reduction,
    pub segments: usize,
    pub offset: i64,
    /// Whether an id past the last segment is an error.
    pub strict: bool,
}

impl SegmentReduce {
    fn sum(segments: usize, offset: i64) -> Self {
        Self { reduction: Reduction::Sum, segments, offset, strict: false }
    }

    /// What a segment starts from. As in MindSpore, an extreme starts from a finite number.
    fn start(&self, dtype: DType) -> Scalar {
        let spare_bits = 64 - 8 * dtype.size();
        let largest = match dtype {
            DType::Float16 => 65504.0,
            DType::BFloat16 => f32::from_bits(0x7f7f_0000).into(),
            DType::Float32 => f32::MAX.into(),
            _ => f64::MAX,
        };
        match self.reduction {
            Reduction::Min if dtype.is_float() => largest.into(),
            Reduction::Max if dtype.is_float() => (-largest).into(),
            Reduction::Min if dtype.is_signed() => Scalar::Int(i64::MAX >> spare_bits),
            Reduction::Max if dtype.is_signed() => Scalar::Int(i64::MIN >> spare_bits),
            Reduction::Min => Scalar::UInt(u64::MAX >> spare_bits),
            _ => 0.into(),
        }
    }
}

impl Operator for SegmentReduce {
    fn name(&self) -> &'static str {
        match self.reduction {
            Reduction::Max => "UnsortedSegmentMax",
            Reduction::Min => "UnsortedSegmentMin",
            _ => "UnsortedSegmentSum",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, ids) = (inputs[0], inputs[1]);
        check_integers(ids)?;
        if x.dtype == DType::Bool || self.reduction == Reduction::Prod {
            bail!(Type, "segments hold sums or extremes of numbers, but the input is {x}");
        }
        let Some(row) = x.shape.strip_prefix(&ids.shape[..]) else {
            let (x, ids) = (ShapeText(&x.shape), ShapeText(&ids.shape));
            bail!(Value, "the input's shape {x} must start with that of the ids, {ids}");
        };
        one([self.segments].iter().chain(row).copied().collect(), x.dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let (x, segments) = (inputs[0], self.segments);
        let [is_held, mut row] = among(b, inputs[1], self.offset, segments)?;
        if self.strict {
            let check = WrapIndices { size: segments, negatives: false };
            row = b.apply(check, &[&b.with(Binary::Maximum, &row, 0.0)?])?;
        }
        // The rows that are left out go to one more segment.
        let row = b.select(&is_held, &row, &b.scalar((segments as i64).into(), DType::Int64)?)?;
        let mut ty = self.infer(&[x.ty(), inputs[1].ty()])?.remove(0);
        ty.shape[0] += 1;
        let start = b.full(self.start(ty.dtype), &ty)?;
        let all = b.apply(ScatterWith(self.reduction.combiner()), &[&start, &row, x])?;
        b.emit(Slice::along(&ty.shape, 0, Span::of(0, segments)).into(), &[&all])
    }

    fn reads(&self) -> Option<Reads> {
        Some(if self.reduction == Reduction::Sum { Reads::INPUTS } else { Reads::ALL })
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (x, ids) = (&g.inputs[0], &g.inputs[1]);
        let spread = |of_segments| b.apply(Lookup { offset: self.offset }, &[of_segments, ids]);
        if self.reduction == Reduction::Sum {
            return g.only(0, || spread(g.seed()));
        }
        let ties = b.apply(Binary::Equal, &[x, &spread(&g.outputs[0])?])?;
        let sum = Self::sum(self.segments, self.offset);
        let wide = b.widen(g.seed())?;
        let count = b.apply(sum, &[&b.cast(&ties, wide.dtype())?, ids])?;
        let share = b.cast(&b.div(&wide, &b.with(Binary::Maximum, &count, 1.0)?)?, x.dtype())?;
        g.only(0, || b.masked(&ties, &spread(&share)?))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let rows = Factors::in_order(inputs[0].rank());
        let (ids, row) = rows.split_at(inputs[1].rank());
        // A rank cannot tell an id past the last segment from one of a later rank's.
        let table = [&[(!self.strict).then_some(rows.len())], row].concat();
        let factors = Factors::new(vec![rows.clone(), ids.to_vec()], vec![table]);
        Some(Factors { reduction: self.reduction, ..factors })
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let Some(cut) = share.cut(inputs[0].rank()) else { return Ok(None) };
        let own = Self { segments: self.segments / cut.count(), ..*self };
        let ids = from_own_block(b, cut, self.segments, inputs[1])?;
        b.emit(own.into(), &[inputs[0], &ids]).map(Some)
    }
}

/// As [`Scatter`] along axis 0, where an update joins its row by any operator. It is only a part
/// of [`SegmentReduce`], which has the gradient.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScatterWith(Binary);

impl Operator for ScatterWith {
    fn name(&self) -> &'static str {
        "ScatterWith"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        Scatter { axis: 0, add: true }.infer(inputs)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Scatter { axis: 0, combine: Some(self.0) })
    }
}
