//! Layer normalisation. Both directions are compositions that fuse into one pass over each row.

use devices::Real;

use super::prelude::*;
use crate::Mean;

/// Takes `(x, gamma, beta)`, and normalises over the axes from `axis` on. The parameters have the
/// shape of any trailing axes. Gives the result, then the mean and the variance, which keep their
/// axes and are at least `Float32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayerNorm {
    pub axis: usize,
    pub epsilon: Real,
}

/// What both directions compute from `x`.
struct Standardized<V> {
    mean: V,
    variance: V,
    inverse_deviation: V,
    scores: V,
}

impl LayerNorm {
    fn row_mean<B: Builder>(&self, b: &B, x: &B::Value) -> Result<B::Value> {
        b.apply(Mean::over(x.shape(), (self.axis..x.rank()).collect(), true), &[x])
    }

    fn standardize<B: Builder>(&self, b: &B, x: &B::Value) -> Result<Standardized<B::Value>> {
        let x = b.widen(x)?;
        let mean = self.row_mean(b, &x)?;
        let centered = b.sub(&x, &mean)?;
        let variance = self.row_mean(b, &b.unary(Unary::Square, &centered)?)?;
        let inverse_deviation =
            b.unary(Unary::Rsqrt, &b.with(Binary::Add, &variance, self.epsilon.0)?)?;
        let scores = b.mul(&centered, &inverse_deviation)?;
        Ok(Standardized { mean, variance, inverse_deviation, scores })
    }

    /// The axes before `axis` can be cut. Every operand is aligned with the last axes of `x`.
    fn row_factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Factors {
        let rank = inputs[0].rank();
        let dims = |ty: &&TensorType| {
            (rank - ty.rank()..rank).map(|dim| (dim < self.axis).then_some(dim)).collect()
        };
        Factors::new(inputs.iter().map(dims).collect(), outputs.iter().map(dims).collect())
    }

    /// The gradient of `x` through the mean and the variance, which are outputs too.
    fn through_moments<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<B::Value> {
        let x = b.widen(&g.inputs[0])?;
        let mean = &self.row_mean(b, &x)?;
        let seed = |at: usize| g.seeds[at].clone().map_or_else(|| b.number(0.0, mean), Ok);
        let spread = b.with(Binary::Mul, &b.mul(&b.sub(&x, mean)?, &seed(2)?)?, 2.0)?;
        let count: usize = x.shape()[self.axis..].iter().product();
        let dx = b.with(Binary::Div, &b.add(&spread, &seed(1)?)?, count as f64)?;
        b.cast(&dx, g.inputs[0].dtype())
    }
}

impl Operator for LayerNorm {
    fn name(&self) -> &'static str {
        "LayerNorm"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, gamma, beta) = (inputs[0], inputs[1], inputs[2]);
        inputs.iter().try_for_each(|ty| check_float(ty))?;
        check_axis(self.axis, x)?;
        if !x.shape.ends_with(&gamma.shape) || gamma.shape != beta.shape {
            let [x, gamma, beta] = [x, gamma, beta].map(|ty| ShapeText(&ty.shape));
            bail!(Value, "gamma of shape {gamma} and beta of shape {beta} do not end shape {x}");
        }
        let shape: Shape = reduced(&x.shape, (self.axis..x.rank()).collect(), Some(1));
        let dtype = if x.dtype == DType::Float64 { x.dtype } else { DType::Float32 };
        Ok(smallvec![x.clone(), TensorType::new(&shape, dtype), TensorType { shape, dtype }])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let Standardized { mean, variance, scores, .. } = self.standardize(b, inputs[0])?;
        let parameter = |at: usize| b.cast(inputs[at], scores.dtype());
        let y = b.add(&b.mul(&scores, &parameter(1)?)?, &parameter(2)?)?;
        Ok(smallvec![b.cast(&y, inputs[0].dtype())?, mean, variance])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let Some(dy) = &g.seeds[0] else { return g.only(0, || self.through_moments(b, g)) };
        let mut all = b.emit(LayerNormGrad(*self).into(), &[&g.inputs[0], &g.inputs[1], dy])?;
        if g.seeds[1..].iter().any(Option::is_some) {
            all[0] = b.add(&all[0], &self.through_moments(b, g)?)?;
        }
        g.each(|input| b.cast(&all[input], g.inputs[input].dtype()).map(Some))
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        Some(self.row_factors(inputs, outputs))
    }
}

/// Takes `(x, gamma, dy)`, and gives the gradients of `x`, `gamma` and `beta`. It finds the moments
/// again, which costs little while a row is in the cache, and keeps it a function of `x` alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LayerNormGrad(pub LayerNorm);

impl Operator for LayerNormGrad {
    fn name(&self) -> &'static str {
        "LayerNormGrad"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        Ok(smallvec![inputs[0].clone(), inputs[1].clone(), inputs[1].clone()])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let (norm, x, gamma) = (self.0, inputs[0], inputs[1]);
        let Standardized { inverse_deviation, scores, .. } = norm.standardize(b, x)?;
        let dy = b.widen(inputs[2])?;
        let of_scores = b.mul(&dy, &b.cast(gamma, dy.dtype())?)?;
        let along = b.mul(&scores, &norm.row_mean(b, &b.mul(&of_scores, &scores)?)?)?;
        let across = b.sub(&b.sub(&of_scores, &norm.row_mean(b, &of_scores)?)?, &along)?;
        let dx = b.cast(&b.mul(&across, &inverse_deviation)?, x.dtype())?;
        let of_gamma = b.sum_to(&b.mul(&dy, &scores)?, gamma.shape())?;
        let of_beta = b.sum_to(&dy, gamma.shape())?;
        Ok(smallvec![dx, b.cast(&of_gamma, gamma.dtype())?, b.cast(&of_beta, gamma.dtype())?])
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        Some(self.0.row_factors(inputs, outputs))
    }
}
