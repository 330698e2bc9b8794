//! Operators that combine matching elements of their inputs.

use Binary::*;

use super::prelude::*;

impl Operator for Binary {
    fn name(&self) -> &'static str {
        match self {
            Add => "Add",
            Sub => "Sub",
            Mul => "Mul",
            Div => "RealDiv",
            FloorDiv => "FloorDiv",
            Mod => "Mod",
            FloorMod => "FloorMod",
            Pow => "Pow",
            Maximum => "Maximum",
            Minimum => "Minimum",
            Atan2 => "Atan2",
            ReluGrad => "ReluGrad",
            And => "BitwiseAnd",
            Or => "BitwiseOr",
            Xor => "BitwiseXor",
            Equal => "Equal",
            NotEqual => "NotEqual",
            Less => "Less",
            LessEqual => "LessEqual",
            Greater => "Greater",
            GreaterEqual => "GreaterEqual",
        }
    }

    #[inline]
    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let dtype = common_dtype(inputs)?;
        match self {
            And | Or | Xor if dtype.is_float() => {
                bail!(Type, "the inputs must hold booleans or integers, but are {dtype}")
            }
            Atan2 => check_float(inputs[0])?,
            _ => {}
        }
        let shape = broadcast(&inputs[0].shape, &inputs[1].shape)?;
        one(shape, if self.gives_bool() { DType::Bool } else { dtype })
    }

    #[inline]
    fn form(&self) -> Form {
        Form::Kernel(Kernel::Binary(*self))
    }

    fn reads(&self) -> Option<Reads> {
        match self {
            Add | Sub => Some(Reads::TYPES),
            Mul | Mod | FloorMod | Maximum | Minimum | Atan2 | ReluGrad => Some(Reads::INPUTS),
            Div | Pow => Some(Reads::ALL),
            _ => None,
        }
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.each(|input| {
            let spread = binary_gradient(*self, b, g, input)?;
            spread.map(|spread| b.sum_to(&spread, g.inputs[input].shape())).transpose()
        })
    }

    super::elementwise_factors!();
}

/// The gradient of one input, still in the output's shape.
fn binary_gradient<B: Builder>(
    op: Binary,
    b: &B,
    g: &Backward<B::Value>,
    input: usize,
) -> Result<Option<B::Value>> {
    let (x, y, z, dz) = (&g.inputs[0], &g.inputs[1], &g.outputs[0], g.seed());
    let (this, other) = (&g.inputs[input], &g.inputs[1 - input]);
    let minus_times = |slope: &B::Value| b.unary(Unary::Neg, &b.mul(dz, slope)?);
    let gradient = match (op, input) {
        (Add, _) | (Sub | Mod | FloorMod, 0) => dz.clone(),
        (Sub, _) => b.unary(Unary::Neg, dz)?,
        (Mul, _) => b.mul(dz, other)?,
        (Div, 0) => b.div(dz, y)?,
        (Div, _) => minus_times(&b.div(z, y)?)?,
        (Mod, _) if x.dtype().is_float() => minus_times(&b.unary(Unary::Trunc, &b.div(x, y)?)?)?,
        (Mod, _) => minus_times(&b.div(x, y)?)?,
        (FloorMod, _) => minus_times(&b.apply(FloorDiv, &[x, y])?)?,
        (Pow, 0) => {
            // The slope of x⁰ is zero even at zero, where x⁻¹ is infinite.
            let lowered = b.masked(&b.with(NotEqual, y, 0.0)?, &b.with(Sub, y, 1.0)?)?;
            b.mul(dz, &b.mul(y, &b.apply(Pow, &[x, &lowered])?)?)?
        }
        (Pow, _) if x.dtype().is_float() => {
            let base = b.select(&b.with(Greater, x, 0.0)?, x, &b.number(1.0, x)?)?;
            b.mul(dz, &b.mul(z, &b.unary(Unary::Log, &base)?)?)?
        }
        (Maximum | Minimum, _) => {
            let wins =
                b.apply(if op == Maximum { GreaterEqual } else { LessEqual }, &[this, other])?;
            let share = b.select(&b.apply(Equal, &[x, y])?, &b.with(Div, dz, 2.0)?, dz)?;
            b.masked(&wins, &share)?
        }
        (Atan2, _) => {
            let radius = b.add(&b.unary(Unary::Square, x)?, &b.unary(Unary::Square, y)?)?;
            let slope = b.div(other, &radius)?;
            if input == 0 { b.mul(dz, &slope)? } else { minus_times(&slope)? }
        }
        (ReluGrad, 0) => b.apply(ReluGrad, &[dz, y])?,
        _ => return Ok(None),
    };
    Ok(Some(gradient))
}

/// Takes the second input where the first holds, and the third elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Select;

impl Operator for Select {
    fn name(&self) -> &'static str {
        "Select"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        if inputs[0].dtype != DType::Bool {
            bail!(Type, "the condition must hold booleans, but is {}", inputs[0]);
        }
        let shape = broadcast(&inputs[1].shape, &inputs[2].shape)?;
        one(broadcast(&inputs[0].shape, &shape)?, common_dtype(&inputs[1..])?)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Select)
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (test, dy, zero) = (&g.inputs[0], g.seed(), b.number(0.0, g.seed())?);
        g.each(|input| {
            let chosen = match input {
                0 => return Ok(None),
                1 => b.select(test, dy, &zero)?,
                _ => b.select(test, &zero, dy)?,
            };
            b.sum_to(&chosen, g.inputs[input].shape()).map(Some)
        })
    }

    super::elementwise_factors!();

    fn refusal(&self, asked: &Asked) -> Option<String> {
        let broadcasts = asked.inputs.iter().any(|ty| ty.shape != asked.inputs[0].shape);
        (asked.primitive == self.name() && broadcasts && asked.cuts_anything)
            .then(|| "it can be cut only if its inputs have one shape".into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cast {
    pub dtype: DType,
}

impl Operator for Cast {
    fn name(&self) -> &'static str {
        "Cast"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        one(inputs[0].shape.clone(), self.dtype)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::Copy)
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let from = g.inputs[0].dtype();
        let truncates = from.is_float() && !self.dtype.is_float();
        g.each(|_| (!truncates).then(|| b.cast(g.seed(), from)).transpose())
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let from = inputs[0].dtype;
        let is_linear = from.is_float() && self.dtype.is_float() && self.dtype.size() > from.size();
        Some(Factors { is_linear, ..Factors::elementwise(inputs, outputs).following() })
    }
}

/// The sum of any number of tensors of one type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AddN;

impl Operator for AddN {
    fn name(&self) -> &'static str {
        "AddN"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        common_dtype(inputs)?;
        if let Some(other) = inputs.iter().find(|other| other.shape != inputs[0].shape) {
            bail!(Value, "the inputs must have one shape, but are {} and {other}", inputs[0]);
        }
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        Ok(smallvec![inputs[1..].iter().try_fold(inputs[0].clone(), |sum, x| b.add(&sum, x))?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, _: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.each(|_| Ok(Some(g.seed().clone())))
    }

    super::elementwise_factors!();
}
