//! Activations that are compositions of simpler functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use Binary::{Add, Div, Greater, GreaterEqual, Mul};
use devices::Real;

use super::prelude::*;

/// The polynomial inside the tanh form of GELU, doubled. The first is `2 √(2 / π)`.
const GELU_LINEAR: f64 = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
const GELU_CUBIC: f64 = 0.044715 * GELU_LINEAR;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    Gelu { tanh_form: bool },
    Silu,
    Softplus,
    Relu6,
    LeakyRelu { alpha: Real },
    Elu { alpha: Real },
    HSigmoid,
    HSwish,
    Mish,
    Softsign,
    LogSigmoid,
}

impl Operator for Activation {
    fn name(&self) -> &'static str {
        match self {
            Self::Gelu { .. } => "GeLU",
            Self::Silu => "SiLU",
            Self::Softplus => "Softplus",
            Self::Relu6 => "ReLU6",
            Self::LeakyRelu { .. } => "LeakyReLU",
            Self::Elu { .. } => "Elu",
            Self::HSigmoid => "HSigmoid",
            Self::HSwish => "HSwish",
            Self::Mish => "Mish",
            Self::Softsign => "Softsign",
            Self::LogSigmoid => "LogSigmoid",
        }
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_float(inputs[0])?;
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let x = &b.widen(inputs[0])?;
        let positive = || b.with(Greater, x, 0.0);
        let hard_sigmoid = || b.with(Div, &relu6(b, &b.with(Add, x, 3.0)?)?, 6.0);
        let y = match *self {
            Self::Gelu { tanh_form } => {
                let square = tanh_form.then(|| b.unary(Unary::Square, x)).transpose()?;
                b.mul(x, &gelu_step(b, x, square.as_ref())?)?
            }
            Self::Silu => b.mul(x, &b.unary(Unary::Sigmoid, x)?)?,
            Self::Softplus => softplus(b, x)?,
            Self::Relu6 => relu6(b, x)?,
            Self::LeakyRelu { alpha } => b.select(&positive()?, x, &b.with(Mul, x, alpha.0)?)?,
            Self::Elu { alpha } => {
                // The unused branch must stay finite, or its gradient would be NaN.
                let positive = positive()?;
                let negative_part = b.select(&positive, &b.number(0.0, x)?, x)?;
                let curve = b.with(Mul, &b.unary(Unary::Expm1, &negative_part)?, alpha.0)?;
                b.select(&positive, x, &curve)?
            }
            Self::HSigmoid => hard_sigmoid()?,
            Self::HSwish => b.mul(x, &hard_sigmoid()?)?,
            Self::Mish => b.mul(x, &b.unary(Unary::Tanh, &softplus(b, x)?)?)?,
            Self::Softsign => b.div(x, &b.with(Add, &b.unary(Unary::Abs, x)?, 1.0)?)?,
            Self::LogSigmoid => b.unary(Unary::Neg, &softplus(b, &b.unary(Unary::Neg, x)?)?)?,
        };
        Ok(smallvec![b.cast(&y, inputs[0].dtype())?])
    }

    fn reads(&self) -> Option<Reads> {
        matches!(self, Self::Gelu { .. }).then_some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let &Self::Gelu { tanh_form } = self else { unreachable!("only GELU has a rule") };
        g.only(0, || b.apply(GeluGrad { tanh_form }, &[g.seed(), &g.inputs[0]]))
    }

    super::elementwise_factors!();
}

/// Takes `(dy, x)`. Going back through GELU's parts would keep five tensors, and this keeps one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GeluGrad {
    pub tanh_form: bool,
}

impl Operator for GeluGrad {
    fn name(&self) -> &'static str {
        "GeLUGrad"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let x = &b.widen(inputs[1])?;
        let square = b.unary(Unary::Square, x)?;
        let step = gelu_step(b, x, self.tanh_form.then_some(&square))?;
        let (bell, rate) = if self.tanh_form {
            let rate = b.with(Add, &b.with(Mul, &square, 3.0 * GELU_CUBIC)?, GELU_LINEAR)?;
            (b.mul(&step, &b.taken_from(1.0, &step)?)?, rate)
        } else {
            (b.unary(Unary::Exp, &b.with(Mul, &square, -0.5)?)?, b.number(GELU_LINEAR / 4.0, x)?)
        };
        let slope = b.add(&step, &b.mul(&b.mul(&bell, x)?, &rate)?)?;
        Ok(smallvec![b.cast(&b.mul(&b.widen(inputs[0])?, &slope)?, inputs[0].dtype())?])
    }

    super::elementwise_factors!();
}

/// What GELU multiplies `x` by: in the tanh form if given the square of `x`, and else exactly.
fn gelu_step<B: Builder>(b: &B, x: &B::Value, square: Option<&B::Value>) -> Result<B::Value> {
    let Some(square) = square else {
        let erf = b.unary(Unary::Erf, &b.with(Mul, x, FRAC_1_SQRT_2)?)?;
        return b.with(Mul, &b.with(Add, &erf, 1.0)?, 0.5);
    };
    // (1 + tanh u) / 2 is sigmoid(2u), which keeps its accuracy far below zero.
    let factor = b.with(Add, &b.with(Mul, square, GELU_CUBIC)?, GELU_LINEAR)?;
    b.unary(Unary::Sigmoid, &b.mul(x, &factor)?)
}

/// Selects in place of `abs`, so that every derivative is right at zero too.
fn softplus<B: Builder>(b: &B, x: &B::Value) -> Result<B::Value> {
    let below_zero = b.select(&b.with(Greater, x, 0.0)?, &b.unary(Unary::Neg, x)?, x)?;
    let tail = b.unary(Unary::Log1p, &b.unary(Unary::Exp, &below_zero)?)?;
    b.add(&b.unary(Unary::Relu, x)?, &tail)
}

fn relu6<B: Builder>(b: &B, x: &B::Value) -> Result<B::Value> {
    b.select(&b.with(GreaterEqual, x, 6.0)?, &b.number(6.0, x)?, &b.unary(Unary::Relu, x)?)
}
