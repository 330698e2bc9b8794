//! An operator's dimensions stated as factors, as an einsum states them.
//!
//! Cutting a factor cuts every dimension that carries it. An output that lacks a cut factor is
//! left as partial results. A dimension with no factor stays whole.

use devices::{Reduction, TensorType};

/// Factors are numbered in the order of MindSpore's device matrix for the operator.
pub type Factor = usize;

#[derive(Clone, Debug)]
pub struct Factors {
    pub inputs: Vec<Vec<Option<Factor>>>,
    pub outputs: Vec<Vec<Option<Factor>>>,
    /// What joins partial results.
    pub reduction: Reduction,
}

impl Factors {
    pub fn new(inputs: Vec<Vec<Option<Factor>>>, outputs: Vec<Vec<Option<Factor>>>) -> Self {
        Self { inputs, outputs, reduction: Reduction::Sum }
    }

    /// Dimension `i` carries factor `i`.
    pub fn in_order(rank: usize) -> Vec<Option<Factor>> {
        (0..rank).map(Some).collect()
    }

    /// The factors of `shape` when it is broadcast to `to`, whose dimension `i` carries factor `i`.
    pub fn broadcast(shape: &[usize], to: &[usize]) -> Vec<Option<Factor>> {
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

    /// One more than the highest factor.
    pub fn count(&self) -> usize {
        let all = self.inputs.iter().chain(&self.outputs).flatten().flatten();
        all.max().map_or(0, |highest| highest + 1)
    }
}
