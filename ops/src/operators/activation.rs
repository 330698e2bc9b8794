//! Activations that are compositions of simpler functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use Binary::{Add, Div, Greater, GreaterEqual, Mul};
use devices::Real;

use super::prelude::*;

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
            Self::Gelu { tanh_form } => gelu(b, x, tanh_form)?,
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

    super::elementwise_factors!();
}

fn gelu<B: Builder>(b: &B, x: &B::Value, tanh_form: bool) -> Result<B::Value> {
    let step = if tanh_form {
        // (1 + tanh u) / 2 is sigmoid(2u), which keeps its accuracy far below zero.
        let scale = 2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        let cubic = b.with(Mul, &b.unary(Unary::Square, x)?, 0.044715 * scale)?;
        b.unary(Unary::Sigmoid, &b.mul(x, &b.with(Add, &cubic, scale)?)?)?
    } else {
        let erf = b.unary(Unary::Erf, &b.with(Mul, x, FRAC_1_SQRT_2)?)?;
        b.with(Mul, &b.with(Add, &erf, 1.0)?, 0.5)?
    };
    b.mul(x, &step)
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
