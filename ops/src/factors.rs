//! An operator's dimensions stated as factors, as an einsum states them.
//!
//! Cutting a factor cuts every dimension that carries it. An output that lacks a cut factor is
//! left as partial results. A dimension with no factor stays whole.

use devices::{Reduction, TensorType};

/// Factors are numbered in the order of MindSpore's device matrix for the operator.
pub type Factor = usize;

/// The factor of each dimension of a tensor.
pub type Dims = Vec<Option<Factor>>;

#[derive(Clone, Debug)]
pub struct Factors {
    pub inputs: Vec<Dims>,
    pub outputs: Vec<Dims>,
    /// What joins partial results.
    pub reduction: Reduction,
    pub partials: Partials,
    /// Sizes that a factor's cut must divide, beside those of its dimensions.
    pub extents: Vec<(Factor, usize)>,
    /// Factors that MindSpore keeps whole. A `shard` tuple may not cut them; a `Layout` and the
    /// compiler may.
    pub guarded: Vec<Factor>,
    /// What the user's tuple for the first input describes, where that is not the input's axes.
    pub described: Option<Dims>,
    /// An input that a strategy has no tuple for, though it is a tensor.
    pub unlisted: Option<usize>,
    /// The factor that is cut when there is no strategy, where that is not axis 0.
    pub batch: Option<Factor>,
    /// Whether the operator has no default cut, and adapts to its neighbours.
    pub follows: bool,
    /// Whether applying it to partial sums gives partial sums of the result.
    pub is_linear: bool,
    /// A factor whose cut makes neighbouring ranks hold different slices, not replicas.
    pub innermost: Option<Factor>,
}

/// What ranks hold of an output that lacks a cut factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partials {
    /// Parts that are still to be joined.
    Pending,
    /// As `Pending`, where each element is zero on all ranks but one. If nothing else is asked
    /// for, the ranks share out the result's rows.
    Disjoint,
    /// The result, since [`crate::Operator::on_slices`] joins the parts itself.
    Finished,
}

impl Factors {
    pub fn new(inputs: Vec<Dims>, outputs: Vec<Dims>) -> Self {
        Self {
            inputs,
            outputs,
            reduction: Reduction::Sum,
            partials: Partials::Pending,
            extents: Vec::new(),
            guarded: Vec::new(),
            described: None,
            unlisted: None,
            batch: None,
            follows: false,
            is_linear: false,
            innermost: None,
        }
    }

    /// Dimension `i` carries factor `i`.
    pub fn in_order(rank: usize) -> Dims {
        (0..rank).map(Some).collect()
    }

    /// The factors of `shape` when it is broadcast to `to`, whose dimension `i` carries factor `i`.
    pub fn broadcast(shape: &[usize], to: &[usize]) -> Dims {
        let first = to.len() - shape.len();
        let carried = |(factor, &size): (usize, &usize)| (size == to[factor]).then_some(factor);
        (first..).zip(shape).map(carried).collect()
    }

    /// Inputs broadcast to the outputs, and every element is computed alone.
    pub fn elementwise(inputs: &[&TensorType], outputs: &[&TensorType]) -> Self {
        let shape = &outputs[0].shape;
        let of = |ty: &&TensorType| Self::broadcast(&ty.shape, shape);
        Self::new(inputs.iter().map(of).collect(), outputs.iter().map(of).collect())
    }

    /// All operands have one rank, and any dimension for which `may_cut` holds can be cut.
    pub fn aligned(
        inputs: &[&TensorType],
        outputs: usize,
        may_cut: impl Fn(usize) -> bool,
    ) -> Self {
        let dims: Vec<_> = (0..inputs[0].rank()).map(|dim| may_cut(dim).then_some(dim)).collect();
        Self::new(vec![dims.clone(); inputs.len()], vec![dims; outputs])
    }

    /// Sets [`Self::follows`].
    pub fn following(self) -> Self {
        Self { follows: true, ..self }
    }

    /// Sets [`Self::guarded`].
    pub fn guarding(self, factors: impl IntoIterator<Item = Factor>) -> Self {
        Self { guarded: factors.into_iter().collect(), ..self }
    }

    /// One more than the highest factor.
    pub fn count(&self) -> usize {
        let all = self.inputs.iter().chain(&self.outputs).flatten().flatten();
        all.max().map_or(0, |highest| highest + 1)
    }
}
