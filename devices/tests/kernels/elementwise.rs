use sporeling_devices::*;

use crate::harness::*;

const FEW_UNITS: Tolerance = Tolerance { units: 3.0, floor: 0.0 };

const ON_FLOATS: [Formula<f64>; 30] = [
    (Unary::Neg, |x| -x),
    (Unary::Abs, f64::abs),
    (Unary::Sign, |x| if x == 0.0 { 0.0 } else { x.signum() }),
    (Unary::Square, |x| x * x),
    (Unary::Relu, |x| if x < 0.0 { 0.0 } else { x }),
    (Unary::Reciprocal, f64::recip),
    (Unary::Sqrt, f64::sqrt),
    (Unary::Rsqrt, |x| x.sqrt().recip()),
    (Unary::Exp, libm::exp),
    (Unary::Expm1, libm::expm1),
    (Unary::Log, libm::log),
    (Unary::Log1p, libm::log1p),
    (Unary::Sin, libm::sin),
    (Unary::Cos, libm::cos),
    (Unary::Tan, libm::tan),
    (Unary::Asin, libm::asin),
    (Unary::Acos, libm::acos),
    (Unary::Atan, libm::atan),
    (Unary::Sinh, libm::sinh),
    (Unary::Cosh, libm::cosh),
    (Unary::Tanh, libm::tanh),
    (Unary::Sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
    (Unary::Erf, libm::erf),
    (Unary::Floor, libm::floor),
    (Unary::Ceil, libm::ceil),
    (Unary::Trunc, libm::trunc),
    (Unary::Round, libm::rint),
    (Unary::IsNan, |x| x.is_nan().into()),
    (Unary::IsInf, |x| x.is_infinite().into()),
    (Unary::IsFinite, |x| x.is_finite().into()),
];

const ON_INTEGERS: [Formula<i128>; 6] = [
    (Unary::Neg, |x| -x),
    (Unary::Abs, i128::abs),
    (Unary::Sign, i128::signum),
    (Unary::Square, |x| x.wrapping_mul(x)),
    (Unary::Relu, |x| x.max(0)),
    (Unary::Not, |x| !x),
];

const BINARY: [Binary; 21] = {
    use Binary::*;
    [
        Add,
        Sub,
        Mul,
        Div,
        FloorDiv,
        Mod,
        FloorMod,
        Pow,
        Maximum,
        Minimum,
        Atan2,
        ReluGrad,
        And,
        Or,
        Xor,
        Equal,
        NotEqual,
        Less,
        LessEqual,
        Greater,
        GreaterEqual,
    ]
};

#[test]
fn unary() {
    cases(&DType::ALL, 5, |rng, dtype| {
        let mut test = |op: Unary, reference: &dyn Fn(Scalar) -> Scalar| {
            let shape = shape(rng, 0);
            let x = wild(rng, &shape, dtype);
            let expected: Vec<_> = x.scalars().map(reference).collect();
            let result = if op.gives_bool() { DType::Bool } else { dtype };
            check(&Kernel::Unary(op), &[&x], (&shape, result), &expected, FEW_UNITS);
        };
        if dtype.is_float() {
            return ON_FLOATS.iter().for_each(|&(op, f)| test(op, &|x| f(x.to_f64()).into()));
        }
        for (op, f) in ON_INTEGERS {
            match (op, dtype) {
                (Unary::Not, DType::Bool) => test(op, &|x| (!x.to_bool()).into()),
                _ => test(op, &|x| wrapped(f(integer(x)))),
            }
        }
    });
}

fn compare<T: PartialOrd>(op: Binary, a: T, b: T) -> Option<Scalar> {
    Some(Scalar::Bool(match op {
        Binary::Equal => a == b,
        Binary::NotEqual => a != b,
        Binary::Less => a < b,
        Binary::LessEqual => a <= b,
        Binary::Greater => a > b,
        Binary::GreaterEqual => a >= b,
        _ => return None,
    }))
}

pub fn on_floats(op: Binary, a: f64, b: f64) -> Option<Scalar> {
    let rounds_up = a % b != 0.0 && (a < 0.0) != (b < 0.0);
    Some(Scalar::from(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::FloorDiv if b == 0.0 => a / b,
        Binary::FloorDiv => ((a - a % b) / b).round() - f64::from(rounds_up),
        Binary::Mod => a % b,
        Binary::FloorMod => a % b + if rounds_up { b } else { 0.0 },
        Binary::Pow => libm::pow(a, b),
        Binary::Maximum | Binary::Minimum if a.is_nan() || b.is_nan() => f64::NAN,
        Binary::Maximum => a.max(b),
        Binary::Minimum => a.min(b),
        Binary::Atan2 => libm::atan2(a, b),
        Binary::ReluGrad if b > 0.0 => a,
        Binary::ReluGrad => 0.0,
        _ => return compare(op, a, b),
    }))
}

pub fn on_integers(op: Binary, a: i128, b: i128) -> Option<Scalar> {
    let floor = || (a * b.signum()).div_euclid(b.abs());
    Some(wrapped(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div | Binary::FloorDiv | Binary::Mod | Binary::FloorMod if b == 0 => 0,
        Binary::Div => a / b,
        Binary::FloorDiv => floor(),
        Binary::Mod => a % b,
        Binary::FloorMod => a - floor() * b,
        Binary::Pow if b < 0 && a.abs() != 1 => 0,
        Binary::Pow => {
            let (high, low) = ((b.abs() >> 32) as u32, b.unsigned_abs() as u32);
            let power = a.wrapping_pow(high).wrapping_pow(1 << 16).wrapping_pow(1 << 16);
            power.wrapping_mul(a.wrapping_pow(low))
        }
        Binary::Maximum => a.max(b),
        Binary::Minimum => a.min(b),
        Binary::ReluGrad => a * i128::from(b > 0),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        _ => return compare(op, a, b),
    }))
}

#[test]
fn binary() {
    cases(&DType::ALL, 5, |rng, dtype| {
        for op in BINARY {
            let reference = |(a, b): (Scalar, Scalar)| match dtype.is_float() {
                true => on_floats(op, a.to_f64(), b.to_f64()),
                false => on_integers(op, integer(a), integer(b)),
            };
            if reference((Scalar::Int(1), Scalar::Int(1))).is_none() {
                continue;
            }
            let shape = shape(rng, 0);
            let [a, b] =
                [(); 2].map(|()| narrower(rng, &shape)).map(|shape| wild(rng, &shape, dtype));
            let pairs = broadcast(&a, &shape).into_iter().zip(broadcast(&b, &shape));
            let expected: Vec<_> = pairs.filter_map(reference).collect();
            let result = if op.gives_bool() { DType::Bool } else { dtype };
            check(&Kernel::Binary(op), &[&a, &b], (&shape, result), &expected, FEW_UNITS);
        }
    });
}

#[test]
fn powers_with_one_exponent() {
    cases(&FLOATS, 2, |rng, dtype| {
        for exponent in [2.0, 3.0, 1.0, 0.0, 0.5, -1.0] {
            let (x, y) = (wild(rng, &[300], dtype), dense(&[], dtype, |_| exponent.into()));
            let expected: Vec<_> =
                floats(&x).iter().map(|&x| libm::pow(x, exponent).into()).collect();
            check(&Kernel::Binary(Binary::Pow), &[&x, &y], (&[300], dtype), &expected, FEW_UNITS);
        }
    });
}

#[test]
fn an_output_may_be_an_input() {
    cases(&DType::ALL, 10, |rng, dtype| {
        let shape = shape(rng, 0);
        let narrow = narrower(rng, &shape);
        let (x, y) = (tame(rng, &shape, dtype), tame(rng, &narrow, dtype));
        let (sub, neg) = (Kernel::Binary(Binary::Sub), Kernel::Unary(Unary::Neg));
        for machine in MACHINES.iter().flatten() {
            for (kernel, pattern) in [(&sub, "xy"), (&sub, "yx"), (&sub, "xx"), (&neg, "x")] {
                let (apart, shared) = (output(&shape, dtype), machine.duplicate(&x).unwrap());
                for (x, out) in [(&x, &apart), (&shared, &shared)] {
                    let inputs: Vec<_> =
                        pattern.chars().map(|name| if name == 'x' { x } else { &y }).collect();
                    launch(machine, kernel, &inputs, &[out]).unwrap();
                }
                assert_close(&shared, &values(&apart), EXACT, &(kernel, pattern));
            }
        }
    });
}

#[test]
fn select() {
    cases(&DType::ALL, 20, |rng, dtype| {
        let shape = shape(rng, 0);
        let inputs = [DType::Bool, dtype, dtype].map(|dtype| {
            let shape = narrower(rng, &shape);
            wild(rng, &shape, dtype)
        });
        let [holds, a, b] = inputs.each_ref().map(|input| broadcast(input, &shape));
        let expected: Vec<_> =
            (0..a.len()).map(|i| if holds[i].to_bool() { a[i] } else { b[i] }).collect();
        check(&Kernel::Select, &inputs.each_ref(), (&shape, dtype), &expected, EXACT);
    });
}

#[test]
fn any_byte_but_zero_is_true() {
    let [a, b] = [[2, 0, 255, 4], [1, 0, 0, 8]]
        .map(|bytes| machine().array(&[4], &bytes.map(Bool)).unwrap());
    for (op, expected) in [
        (Binary::And, [true, false, false, true]),
        (Binary::Xor, [false, false, true, false]),
        (Binary::Equal, [true, true, false, true]),
    ] {
        check(
            &Kernel::Binary(op),
            &[&a, &b],
            (&[4], DType::Bool),
            &expected.map(Scalar::Bool),
            EXACT,
        );
    }
}

#[test]
#[should_panic(expected = "does not broadcast")]
fn a_short_input_is_caught_before_it_is_read() {
    let (x, out) = (output(&[3], DType::Float32), output(&[4], DType::Float32));
    launch(machine(), &Kernel::Binary(Binary::Add), &[&x, &x], &[&out]).unwrap();
}
