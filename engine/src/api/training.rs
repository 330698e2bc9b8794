//! Parameters, and the optimizers that change them.

use devices::{Result, bail};

use super::arguments::call;
use super::{Operand, Tensor, weight_gradients};

/// Parameters.
impl Tensor {
    /// A tensor of its own with these elements, which goes by `name` in files and plans.
    pub fn into_parameter(self, name: &str) -> Result<Tensor> {
        let parameter = call!(self.runtime(), "new_parameter", &self)?;
        parameter.raw().set_name(name);
        Ok(parameter)
    }

    /// The name of a parameter.
    pub fn name(&self) -> Option<String> {
        self.raw().name().filter(|_| !self.raw().is_view()).map(|name| name.to_string())
    }

    /// Overwrites the elements, for clones and views too. `value` is cast and broadcast.
    pub fn assign(&self, value: impl Operand) -> Result<()> {
        call!(self.runtime(), "assign", self, value).map(drop)
    }
}

/// Updates weights in place, by the rules of the Python optimizers with the same names. It may be
/// used inside a [`Compiled`](crate::Compiled) function.
#[derive(Debug)]
pub struct Optimizer {
    weights: Vec<Tensor>,
    rate: Tensor,
    rule: Rule,
}

#[derive(Debug)]
enum Rule {
    Momentum { momentum: f64, velocities: Vec<Tensor> },
    Adam { moments: [Vec<Tensor>; 2], powers: [Tensor; 2] },
}

const BETAS: [f64; 2] = [0.9, 0.999];
const EPSILON: f64 = 1e-8;

/// Zeros for each weight, named after it.
fn states(weights: &[Tensor], prefix: &str) -> Result<Vec<Tensor>> {
    let state = |(at, weight): (usize, &Tensor)| {
        let name = weight.name().unwrap_or_else(|| at.to_string());
        Tensor::zeros(weight.runtime(), weight.shape(), weight.dtype())?
            .into_parameter(&format!("{prefix}.{name}"))
    };
    weights.iter().enumerate().map(state).collect()
}

fn number(weights: &[Tensor], name: &str, value: f64) -> Result<Tensor> {
    let Some(first) = weights.first() else { bail!(Value, "an optimizer needs a weight") };
    Tensor::scalar(first.runtime(), value as f32)?.into_parameter(name)
}

impl Optimizer {
    /// Gradient descent with momentum, which may be zero.
    pub fn momentum(weights: &[Tensor], rate: f64, momentum: f64) -> Result<Self> {
        Self::new(
            weights,
            rate,
            Rule::Momentum { momentum, velocities: states(weights, "moments")? },
        )
    }

    /// Adam, with betas of 0.9 and 0.999 and an epsilon of 1e-8.
    pub fn adam(weights: &[Tensor], rate: f64) -> Result<Self> {
        let moments = [states(weights, "moment1")?, states(weights, "moment2")?];
        let powers = [number(weights, "beta1_power", 1.0)?, number(weights, "beta2_power", 1.0)?];
        Self::new(weights, rate, Rule::Adam { moments, powers })
    }

    fn new(weights: &[Tensor], rate: f64, rule: Rule) -> Result<Self> {
        Ok(Self { weights: weights.into(), rate: number(weights, "learning_rate", rate)?, rule })
    }

    /// Changes the learning rate, also for steps that are compiled already.
    pub fn set_rate(&self, rate: f64) -> Result<()> {
        self.rate.assign(rate)
    }

    /// The parameters that a checkpoint needs beside the weights, for training to go on from it.
    pub fn state(&self) -> Vec<Tensor> {
        let own = match &self.rule {
            Rule::Momentum { velocities, .. } => velocities.clone(),
            Rule::Adam { moments, powers } => [&moments[0], &moments[1], &powers[..]].concat(),
        };
        [own, vec![self.rate.clone()]].concat()
    }

    /// Takes one step down `gradients`, which are in the order of the weights.
    pub fn step(&self, gradients: &[Tensor]) -> Result<()> {
        fn all(tensors: &[Tensor]) -> Vec<&Tensor> {
            tensors.iter().collect()
        }
        let (runtime, weights, slopes) = (self.rate.runtime(), all(&self.weights), all(gradients));
        match &self.rule {
            Rule::Momentum { momentum, velocities } => {
                let (state, rate, momentum) = (all(velocities), &self.rate, *momentum);
                call!(runtime, "apply_momentum", weights, state, rate, slopes, momentum, false, 0.0)
                    .map(drop)
            }
            Rule::Adam { moments, powers } => {
                let ([first, second], [beta1, beta2]) = (moments.each_ref().map(|m| all(m)), BETAS);
                let next = [(&powers[0] * beta1)?, (&powers[1] * beta2)?];
                let rate = ((1.0 - &next[1])?.sqrt()? / (1.0 - &next[0]) * &self.rate)?;
                call!(
                    runtime,
                    "apply_adam",
                    weights,
                    first,
                    second,
                    rate,
                    slopes,
                    beta1,
                    beta2,
                    EPSILON,
                    false,
                    0.0
                )?;
                powers.iter().zip(next).try_for_each(|(power, next)| power.assign(next))
            }
        }
    }

    /// Takes one step down the gradient of `loss`, and gives the loss from before it.
    pub fn minimize(&self, loss: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
        let (loss, gradients) = weight_gradients(&self.weights, loss)?;
        self.step(&gradients).map(|()| loss)
    }
}
