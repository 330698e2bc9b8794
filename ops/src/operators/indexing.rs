//! Operators that pick elements by a tensor of indices.

use devices::ranks::Cut;

use super::prelude::*;
use crate::Range;

/// Checks indices against an axis of `size`, and gives them as `Int64` counted from its start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WrapIndices {
    pub size: usize,
    /// Whether a negative index counts from the end. If not, it is an error.
    pub negatives: bool,
}

impl Operator for WrapIndices {
    fn name(&self) -> &'static str {
        "Index"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_integers(inputs[0])?;
        one(inputs[0].shape.clone(), DType::Int64)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::WrapIndices { size: self.size, negatives: self.negatives })
    }

    super::elementwise_factors!();
}

/// NumPy's `take`, with indices from [`WrapIndices`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gather {
    pub axis: usize,
}

/// The factors of a table, of its indices, and of what they pick.
fn gather_factors(axis: usize, table_rank: usize, index_rank: usize) -> [Dims; 3] {
    let table = Factors::in_order(table_rank);
    let indices: Vec<_> = (table_rank..table_rank + index_rank).map(Some).collect();
    let picked = spliced(&table, axis, &indices);
    [table, indices, picked]
}

/// For a table whose `axis` is cut, and of which a rank holds a slice of `shape`: the indices into
/// that slice, with zero for those of other ranks, and a mask of its own among the picked.
fn own_indices<B: Builder>(
    b: &B,
    cut: &Cut,
    (shape, axis): (&[usize], usize),
    indices: &B::Value,
) -> Result<[B::Value; 2]> {
    let local = b.sub(indices, &b.block_start(cut, shape[axis] as i64)?)?;
    let from_start = b.with(Binary::GreaterEqual, &local, 0.0)?;
    let before_end = b.with(Binary::Less, &local, shape[axis] as f64)?;
    let is_own = b.apply(Binary::And, &[&from_start, &before_end])?;
    let spaced: Shape = spliced(&Shape::from_elem(1, shape.len()), axis, indices.shape());
    Ok([b.masked(&is_own, &local)?, b.reshape(&is_own, &spaced)?])
}

impl Operator for Gather {
    fn name(&self) -> &'static str {
        "Gather"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_axis(self.axis, inputs[0])?;
        if inputs[1].dtype != DType::Int64 {
            bail!(Type, "indices must be Int64, but are {}", inputs[1]);
        }
        one(spliced(&inputs[0].shape, self.axis, &inputs[1].shape), inputs[0].dtype)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Gather { axis: self.axis })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (axis, shape) = (self.axis, g.inputs[0].shape());
        g.only(0, || b.apply(GatherGrad { axis, shape: shape.into() }, &[g.seed(), &g.inputs[1]]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let [table, indices, picked] =
            gather_factors(self.axis, inputs[0].rank(), inputs[1].rank());
        let is_lookup = self.axis == 0 || table.len() <= 2;
        Some(Factors {
            partials: Partials::Disjoint,
            batch: if is_lookup { indices.first() } else { table.first() }.copied().flatten(),
            innermost: Some(self.axis),
            ..Factors::new(vec![table, indices], vec![picked])
        })
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let Some(cut) = share.cut(self.axis) else { return Ok(None) };
        let [indices, is_own] = own_indices(b, cut, (inputs[0].shape(), self.axis), inputs[1])?;
        Ok(Some(smallvec![b.masked(&is_own, &b.apply(self.clone(), &[inputs[0], &indices])?)?]))
    }

    fn refusal(&self, asked: &Asked) -> Option<String> {
        if !["Gather", "SparseGatherV2", "EmbeddingLookup"].contains(&asked.primitive) {
            return None;
        }
        let (table, indices) = asked.counts.split_at(asked.inputs[0].rank());
        let shares_rows = matches!((self.axis, table, indices),
            (0, [rows, 1], [batch, 1]) if rows * batch == asked.ranks);
        if table.len() > 2 {
            Some("a tuple can cut only a table of one or two axes".into())
        } else if asked.cuts(self.axis) && indices.iter().any(|&count| count > 1) && !shares_rows {
            let exception = format!("((a, 1), (b, 1)) with a * b = {}", asked.ranks);
            Some(format!("a cut gather axis needs whole indices, except in {exception}"))
        } else {
            None
        }
    }
}

/// Adds the first input into zeros of `shape`, where the indices in the second point.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GatherGrad {
    pub axis: usize,
    pub shape: Shape,
}

impl Operator for GatherGrad {
    fn name(&self) -> &'static str {
        "UnsortedSegmentSum"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(self.shape.clone(), inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let zeros = b.full(0, &TensorType::new(&self.shape, inputs[0].dtype()))?;
        b.emit(Scatter { axis: self.axis, add: true }.into(), &[&zeros, inputs[1], inputs[0]])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.only(0, || b.apply(Gather { axis: self.axis }, &[g.seed(), &g.inputs[1]]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let [table, indices, picked] =
            gather_factors(self.axis, self.shape.len(), inputs[1].rank());
        Some(Factors::new(vec![picked, indices], vec![table]))
    }

    fn localize(&mut self, shape: &[usize]) {
        self.shape = shape.into();
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let Some(cut) = share.cut(self.axis) else { return Ok(None) };
        let cuts = self.shape.iter().zip(share.cuts);
        let shape: Shape = cuts.map(|(size, cut)| size / cut.count()).collect();
        let [indices, is_own] = own_indices(b, cut, (&shape, self.axis), inputs[1])?;
        let own = b.masked(&is_own, inputs[0])?;
        b.emit(Self { axis: self.axis, shape }.into(), &[&own, &indices]).map(Some)
    }
}

/// Takes a base, indices and updates. Gives the base with the updates added or put in place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scatter {
    pub axis: usize,
    pub add: bool,
}

impl Scatter {
    /// Which updates survive when several replace one element.
    fn winners<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<B::Value> {
        let (base, indices) = (&g.inputs[0], &g.inputs[1]);
        let order = b.apply(Range::indices(indices.ty().count()), &[])?;
        let order = b.reshape(&order, indices.shape())?;
        let slots = b.full(0, &TensorType::new(&[base.shape()[self.axis]], DType::Int64))?;
        let last = b.apply(Self { axis: 0, add: false }, &[&slots, indices, &order])?;
        let won =
            b.apply(Binary::Equal, &[&b.apply(Gather { axis: 0 }, &[&last, indices])?, &order])?;
        let ones = Shape::from_elem(1, base.rank());
        b.reshape(&won, &spliced::<_, Shape>(&ones, self.axis, indices.shape()))
    }
}

impl Operator for Scatter {
    fn name(&self) -> &'static str {
        if self.add { "TensorScatterAdd" } else { "TensorScatterUpdate" }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let picked = Gather { axis: self.axis }.infer(&inputs[..2])?;
        if *inputs[2] != picked[0] {
            bail!(Value, "the updates must be {}, but are {}", picked[0], inputs[2]);
        }
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Scatter { axis: self.axis, combine: self.add.then_some(Binary::Add) })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (indices, dy) = (&g.inputs[1], g.seed());
        let picked = || b.apply(Gather { axis: self.axis }, &[dy, indices]);
        g.each(|input| {
            Ok(Some(match input {
                0 if self.add => dy.clone(),
                0 => b.apply(self.clone(), &[dy, indices, &b.full(0, g.inputs[2].ty())?])?,
                1 => return Ok(None),
                _ if self.add => picked()?,
                _ => b.masked(&self.winners(b, g)?, &picked()?)?,
            }))
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let base: Vec<_> = spliced(&Factors::in_order(inputs[0].rank()), self.axis, &[None]);
        let indices = vec![None; inputs[1].rank()];
        let updates = spliced(&base, self.axis, &indices);
        Some(Factors::new(vec![base.clone(), indices, updates], vec![base]))
    }
}

/// Takes indices and two 0-d values, "on" and "off". An index outside `0..depth` is off everywhere.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OneHot {
    pub depth: usize,
    pub axis: usize,
}

impl OneHot {
    /// True where the new axis counts up to the index.
    pub fn mask<B: Builder>(&self, b: &B, indices: &B::Value) -> Result<B::Value> {
        let mut spaced = Shape::from_slice(indices.shape());
        spaced.insert(self.axis, 1);
        let mut along = Shape::from_elem(1, spaced.len() - self.axis);
        along[0] = self.depth;
        let classes = b.reshape(&b.apply(Range::indices(self.depth), &[])?, &along)?;
        b.apply(Binary::Equal, &[&b.reshape(&b.cast(indices, DType::Int64)?, &spaced)?, &classes])
    }
}

impl Operator for OneHot {
    fn name(&self) -> &'static str {
        "OneHot"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_integers(inputs[0])?;
        if let Some(value) = inputs[1..].iter().find(|value| value.rank() > 0) {
            bail!(Value, "the on and off values must be single numbers, but one is {value}");
        }
        if self.axis > inputs[0].rank() {
            bail!(Value, "axis {} cannot be added to {}", self.axis, inputs[0]);
        }
        let mut shape = inputs[0].shape.clone();
        shape.insert(self.axis, self.depth);
        one(shape, common_dtype(&inputs[1..])?)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        Ok(smallvec![b.select(&self.mask(b, inputs[0])?, inputs[1], inputs[2])?])
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let (rank, output) = (inputs[0].rank(), Factors::in_order(inputs[0].rank() + 1));
        let indices: Dims = spliced(&output, self.axis, &[]);
        let factors = Factors {
            described: Some(output.clone()),
            innermost: Some(self.axis),
            ..Factors::new(vec![indices, vec![], vec![]], vec![output])
        };
        Some(if rank > 1 { factors.guarding(1..=rank) } else { factors })
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        let Some(cut) = share.cut(self.axis) else { return Ok(None) };
        let own = Self { depth: self.depth / cut.count(), axis: self.axis };
        let first = b.block_start(cut, own.depth as i64)?;
        let indices = b.sub(&b.cast(inputs[0], DType::Int64)?, &first)?;
        b.emit(own.into(), &[&indices, inputs[1], inputs[2]]).map(Some)
    }
}
