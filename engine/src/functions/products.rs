//! Matrix products, and the layers' other building blocks.

use devices::{DType, Result, Shape, ShapeText, bail};
use eager::Value;
use ops::{BiasAdd, Builder, MatMul, Operator, SoftmaxCrossEntropy, Typed, Values};

use super::{Function, function};
use crate::{Arg, Call};

const FLAGGED: &str = "x y transpose_a transpose_b";
const PLAIN: MatMul = MatMul { transpose_a: false, transpose_b: false };

pub const FUNCTIONS: &[Function] = &[
    function("matmul", "x y", matmul),
    function("mat_mul", FLAGGED, |c| flagged(c, true)),
    function("batch_mat_mul", FLAGGED, |c| flagged(c, false)),
    function("biased_product", "x weight bias", biased_product),
    function("bias_add", "x bias", |c| {
        c.give(c.session.apply(BiasAdd, &[&c.value(0)?, &c.value(1)?])?)
    }),
    function("softmax_cross_entropy", "logits labels", |c| c.give_all(cross_entropy(c, false)?)),
    function("sparse_softmax_cross_entropy", "logits labels", |c| {
        c.give(cross_entropy(c, true)?.remove(0))
    }),
];

/// By NumPy's rules: a vector counts as a row on the left, and as a column on the right.
fn matmul(c: &Call) -> Result<Arg> {
    let (s, x, y) = (c.session, c.value(0)?, c.value(1)?);
    if x.rank() == 0 || y.rank() == 0 {
        bail!(
            Value,
            "both inputs need an axis, but their shapes are {} and {}",
            ShapeText(x.shape()),
            ShapeText(y.shape())
        );
    }
    let mut left = if let &[size] = x.shape() { s.reshape(&x, &[1, size])? } else { x.clone() };
    let right = if let &[size] = y.shape() { s.reshape(&y, &[size, 1])? } else { y.clone() };
    let mut shape = PLAIN
        .infer(&[left.ty(), right.ty()])
        .map_err(|e| e.in_operator(PLAIN.name()))?
        .remove(0)
        .shape;
    if let ([rows @ .., columns], 2) = (x.shape(), right.rank()) {
        // One tall product is faster than a batch of them, and so is its gradient.
        left = s.reshape(&left, &[rows.iter().product(), *columns])?;
    }
    let last = shape.len() - 1;
    let is_added =
        |axis: usize| (axis == last && y.rank() == 1) || (axis + 1 == last && x.rank() == 1);
    shape = shape
        .iter()
        .enumerate()
        .filter(|(axis, _)| !is_added(*axis))
        .map(|(_, &size)| size)
        .collect::<Shape>();
    c.give(s.reshape(&s.apply(PLAIN, &[&left, &right])?, &shape)?)
}

/// `x @ weight.T + bias` in one kernel. Or `None`, where the two operators would be seen, would
/// round twice or might refuse their inputs.
fn biased_product(c: &Call) -> Result<Arg> {
    let s = c.session;
    let [Arg::Tensor(x), Arg::Tensor(weight), Arg::Tensor(bias)] = c.args else {
        return Ok(Arg::None);
    };
    let [x, weight, bias] = [x, weight, bias].map(|tensor| tensor.ty());
    let Some((&columns, rows @ [_, ..])) = x.shape.split_last() else { return Ok(Arg::None) };
    let fits = bias.rank() == 1
        && weight.shape[..] == [bias.shape[0], columns]
        && matches!(x.dtype, DType::Float32 | DType::Float64)
        && [weight.dtype, bias.dtype] == [x.dtype; 2]
        && x.count() > 0;
    if !fits || s.is_tracing() || s.observer().is_some() || s.profiles().is_some() {
        return Ok(Arg::None);
    }
    let matrix = s.reshape(&c.value(0)?, &[rows.iter().product(), columns])?;
    let product = MatMul { transpose_b: true, ..PLAIN };
    let y = s.apply(product, &[&matrix, &c.value(1)?, &c.value(2)?])?;
    c.give(s.reshape(&y, &rows.iter().chain(&bias.shape).copied().collect::<Shape>())?)
}

fn flagged(c: &Call, only_matrices: bool) -> Result<Arg> {
    let (x, y) = (c.value(0)?, c.value(1)?);
    if only_matrices && (x.rank(), y.rank()) != (2, 2) {
        let (x, y) = (ShapeText(x.shape()), ShapeText(y.shape()));
        return Err(devices::error!(
            Value,
            "both inputs must be matrices, but their shapes are {x} and {y}"
        )
        .with_help("ops.matmul takes vectors and batches too"));
    }
    c.give(c.session.apply(MatMul { transpose_a: c.flag(2)?, transpose_b: c.flag(3)? }, &[&x, &y])?)
}

fn cross_entropy(c: &Call, sparse: bool) -> Result<Values<Value>> {
    c.session.emit(SoftmaxCrossEntropy { sparse }.into(), &[&c.value(0)?, &c.value(1)?])
}
