//! What an operator is told about its cuts, and the means to work across them.

use std::sync::Arc;

use devices::ranks::{Collective, Cut, Group};
use devices::{DType, Reduction, Result, TensorType};

use crate::{Builder, Communicate, Range};

/// One rank's share of an operator's work.
pub struct Share<'a> {
    /// One for each factor.
    pub cuts: &'a [Cut],
    /// The types of the whole tensors.
    pub inputs: &'a [&'a TensorType],
    pub outputs: &'a [&'a TensorType],
}

impl Share<'_> {
    /// The cut of `factor`, unless it is whole.
    pub fn cut(&self, factor: usize) -> Option<&Cut> {
        self.cuts.get(factor).filter(|cut| !cut.is_whole())
    }
}

/// A user's `shard` tuple, as it bears on one operator of the primitive's call.
pub struct Asked<'a> {
    pub primitive: &'a str,
    /// The primitive's attributes that are strings, ints or bools, as Python prints them.
    pub attributes: &'a [(String, String)],
    /// How many ways each factor is cut.
    pub counts: &'a [usize],
    /// Whether the tuple cuts any axis of any of the primitive's inputs.
    pub cuts_anything: bool,
    pub inputs: &'a [&'a TensorType],
    pub ranks: usize,
}

impl Asked<'_> {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn cuts(&self, factor: usize) -> bool {
        self.counts.get(factor).is_some_and(|&count| count > 1)
    }
}

/// Every rank runs one graph, so what differs between ranks is a value in that graph.
pub trait AcrossRanks: Builder {
    fn communicate(&self, collective: Collective, x: &Self::Value) -> Result<Self::Value> {
        self.apply(Communicate(Arc::new(collective)), &[x])
    }

    fn all_reduce(&self, x: &Self::Value, cut: &Cut, reduction: Reduction) -> Result<Self::Value> {
        let group = Group::Mesh(cut.in_rank_order());
        self.communicate(Collective::AllReduce { group, reduction }, x)
    }

    /// This rank's block of `x`, which all ranks hold whole.
    fn own_block(&self, x: &Self::Value, dim: usize, cut: &Cut) -> Result<Self::Value> {
        self.communicate(Collective::Slice { dim, cut: cut.clone() }, x)
    }

    /// `step` times the number of this rank's block, as a 0-d `Int64`.
    fn block_start(&self, cut: &Cut, step: i64) -> Result<Self::Value> {
        let (start, count, dtype) = (0.into(), cut.count(), DType::Int64);
        let starts = self.apply(Range { start, step: step.into(), count, dtype }, &[])?;
        self.reshape(&self.own_block(&starts, 0, cut)?, &[])
    }
}

impl<B: Builder> AcrossRanks for B {}
