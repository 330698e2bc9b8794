//! Functions of two operands, which broadcast and are promoted to one type.

use Binary::*;
use devices::{Binary, DType, Result, bail};
use eager::{Session, Value};
use ops::{Builder, Operator, Typed};

use super::{Function, function};
use crate::{Arg, Call, construct, promote};

/// A binary kernel, with the rule that picks the type in which it runs.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    op: Binary,
    domain: Domain,
}

#[derive(Clone, Copy)]
enum Domain {
    Promoted,
    Floats,
    Booleans,
}

const fn promoted(op: Binary) -> Arithmetic {
    Arithmetic { op, domain: Domain::Promoted }
}

const fn on_floats(op: Binary) -> Arithmetic {
    Arithmetic { op, domain: Domain::Floats }
}

const fn on_booleans(op: Binary) -> Arithmetic {
    Arithmetic { op, domain: Domain::Booleans }
}

macro_rules! table {
    ($($name:literal $constant:ident = $rule:expr;)+) => {
        impl Arithmetic {
            $(pub const $constant: Self = $rule;)+
        }

        pub const FUNCTIONS: &[Function] = &[
            $(function($name, "x y", |c| run(c, Arithmetic::$constant)),)+
            function("select", "condition x y", select),
            function("clamp", "x min max", clamp),
        ];
    };
}

table! {
    "add" ADD = promoted(Add);
    "sub" SUB = promoted(Sub);
    "mul" MUL = promoted(Mul);
    "div" DIV = on_floats(Div);
    "real_div" REAL_DIV = promoted(Div);
    "floor_div" FLOOR_DIV = promoted(FloorDiv);
    "mod" MOD = promoted(Mod);
    "floor_mod" FLOOR_MOD = promoted(FloorMod);
    "pow" POW = promoted(Pow);
    "maximum" MAXIMUM = promoted(Maximum);
    "minimum" MINIMUM = promoted(Minimum);
    "atan2" ATAN2 = on_floats(Atan2);
    "relu_grad" RELU_GRAD = promoted(ReluGrad);
    "equal" EQUAL = promoted(Equal);
    "not_equal" NOT_EQUAL = promoted(NotEqual);
    "less" LESS = promoted(Less);
    "less_equal" LESS_EQUAL = promoted(LessEqual);
    "greater" GREATER = promoted(Greater);
    "greater_equal" GREATER_EQUAL = promoted(GreaterEqual);
    "logical_and" LOGICAL_AND = on_booleans(And);
    "logical_or" LOGICAL_OR = on_booleans(Or);
    "logical_xor" LOGICAL_XOR = on_booleans(Xor);
    "bitwise_and" BITWISE_AND = promoted(And);
    "bitwise_or" BITWISE_OR = promoted(Or);
    "bitwise_xor" BITWISE_XOR = promoted(Xor);
}

fn run(call: &Call, rule: Arithmetic) -> Result<Arg> {
    call.give(rule.apply(call.session, &call.args[0], &call.args[1])?)
}

impl Arithmetic {
    #[inline]
    pub fn apply(self, session: &Session, x: &Arg, y: &Arg) -> Result<Value> {
        if let (Arg::Tensor(x), Arg::Tensor(y)) = (x, y) {
            let (x, y) = (session.read(x)?, session.read(y)?);
            if x.dtype() == y.dtype() && self.dtype_for(x.dtype()) == x.dtype() {
                return session.apply(self.op, &[&x, &y]);
            }
        }
        self.apply_mixed(session, x, y).map_err(|error| error.in_operator(self.op.name()))
    }

    #[inline]
    fn dtype_for(self, joint: DType) -> DType {
        match self.domain {
            Domain::Promoted => joint,
            Domain::Floats => promote::to_float(joint),
            Domain::Booleans => DType::Bool,
        }
    }

    fn apply_mixed(self, session: &Session, x: &Arg, y: &Arg) -> Result<Value> {
        let result = match self.domain {
            Domain::Booleans => DType::Bool,
            _ => self.dtype_for(joint_dtype(&[x, y])?),
        };
        // A number that the type cannot hold must not wrap or overflow before it is used.
        let overflows = |arg: &&Arg| !holds_all(result, arg);
        let working = match result {
            DType::Float16 | DType::BFloat16
                if !self.op.gives_bool() && [x, y].iter().any(overflows) =>
            {
                DType::Float32
            }
            _ if result.is_integer() && [x, y].iter().any(overflows) => {
                match self.op.gives_bool() && result.size() == 8 {
                    true => DType::Float64,
                    false if result.size() == 8 => result,
                    false => DType::Int64,
                }
            }
            _ => result,
        };
        let [x, y] = [x, y].map(|arg| construct::operand(session, arg, Some(working)));
        let value = session.apply(self.op, &[&x?, &y?])?;
        if self.op.gives_bool() { Ok(value) } else { session.cast(&value, result) }
    }
}

/// Whether `dtype` holds each plain number in `arg` exactly.
fn holds_all(dtype: DType, arg: &Arg) -> bool {
    match arg {
        Arg::Scalar(number) => promote::holds(dtype, *number),
        Arg::List(items) => items.iter().all(|item| holds_all(dtype, item)),
        _ => true,
    }
}

/// The type to which tensors and plain numbers are promoted together.
pub(super) fn joint_dtype(args: &[&Arg]) -> Result<DType> {
    let (mut strong, mut weak) = (None, DType::Bool);
    for arg in args {
        match (arg, construct::weak_dtype(arg)) {
            (Arg::Tensor(tensor), _) => {
                let own = tensor.ty().dtype;
                strong = Some(promote::between_tensors(strong.unwrap_or(own), own)?);
            }
            (_, Some(own)) => weak = promote::with_weak(weak, own),
            _ => bail!(Type, "an operand must be a tensor or numbers, not {}", arg.kind()),
        }
    }
    Ok(strong.map_or(weak, |strong| promote::with_weak(strong, weak)))
}

fn select(c: &Call) -> Result<Arg> {
    let dtype = Some(joint_dtype(&[&c.args[1], &c.args[2]])?);
    let [x, y] = [1, 2].map(|at| construct::operand(c.session, &c.args[at], dtype));
    c.give(c.session.select(&c.value_or_numbers(0, None)?, &x?, &y?)?)
}

/// An element that lies on a bound keeps its whole gradient.
fn clamp(c: &Call) -> Result<Arg> {
    c.tensor(0)?;
    let given: Vec<&Arg> = c.args.iter().filter(|arg| !matches!(arg, Arg::None)).collect();
    if given.len() == 1 {
        bail!(Value, "at least one of 'min' and 'max' must be given");
    }
    let (session, dtype) = (c.session, joint_dtype(&given)?);
    let mut value = construct::operand(session, &c.args[0], Some(dtype))?;
    for (at, beyond) in [(1, Arithmetic::LESS), (2, Arithmetic::GREATER)] {
        if !c.is_none(at) {
            let is_beyond = beyond.apply(session, &c.give(value.clone())?, &c.args[at])?;
            value = session.select(
                &is_beyond,
                &construct::operand(session, &c.args[at], Some(dtype))?,
                &value,
            )?;
        }
    }
    c.give(value)
}
