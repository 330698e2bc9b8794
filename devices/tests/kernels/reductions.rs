use sporeling_devices::*;

use crate::elementwise::{on_floats, on_integers};
use crate::harness::*;

/// The elements that each result joins.
fn groups(x: &Array, axes: Axes) -> Vec<Vec<Scalar>> {
    let (reduced, kept): (Vec<_>, Vec<_>) =
        (0..x.shape().len()).partition(|&axis| axes.contains(axis));
    let [count, length] =
        [&kept, &reduced].map(|axes| axes.iter().map(|&axis| x.shape()[axis]).product());
    let ordered = values(&x.view(x.geometry().permute(&[kept, reduced].concat())));
    (0..count).map(|group: usize| ordered[group * length..][..length].to_vec()).collect()
}

fn join(op: Binary, dtype: DType, a: Scalar, b: Scalar) -> Scalar {
    match dtype.is_float() {
        true => on_floats(op, a.to_f64(), b.to_f64()).unwrap(),
        false => cast(on_integers(op, integer(a), integer(b)).unwrap(), dtype),
    }
}

fn check_reduction(reduction: Reduction, x: &Array, axes: Axes) {
    let (dtype, op) = (x.dtype(), reduction.combiner());
    let identity = Scalar::Bool(reduction == Reduction::Prod);
    let fold =
        |group: Vec<_>| group.into_iter().reduce(|a, b| join(op, dtype, a, b)).unwrap_or(identity);
    let expected: Vec<_> = groups(x, axes).into_iter().map(fold).collect();
    check(&Kernel::Reduce { reduction, axes }, &[x], (&[expected.len()], dtype), &expected, EXACT);
}

#[test]
fn reduce() {
    cases(&DType::ALL, 40, |rng, dtype| {
        let shape = shape(rng, 0);
        let axes: Axes = (0..shape.len()).filter(|_| rng.bool()).collect();
        check_reduction(Reduction::Sum, &tame(rng, &shape, dtype), axes);
        let factors = strided(rng, &shape, dtype, &|rng| match rng.u16(..) {
            roll @ 0..8192 if !dtype.is_float() => Scalar::Int(roll as i64 % 4),
            roll => Scalar::Int(roll as i64 % 2 * 2 - 1),
        });
        check_reduction(Reduction::Prod, &factors, axes);
        if axes.iter().all(|axis| shape[axis] > 0) {
            let spread = strided(rng, &shape, dtype, &|rng| Scalar::Int(rng.i16(..).into()));
            for x in [spread, wild(rng, &shape, dtype)] {
                check_reduction(Reduction::Max, &x, axes);
                check_reduction(Reduction::Min, &x, axes);
            }
        }
    });
}

#[test]
fn reduce_in_several_passes() {
    cases(&[DType::Float32, DType::Int16], 2, |rng, dtype| {
        for shape in [&[130, 2100][..], &[3, 700, 70], &[5000, 3, 5], &[6, 40, 7, 7], &[40, 1025]] {
            let x = tame(rng, shape, dtype);
            for set in 0..1 << shape.len() {
                check_reduction(
                    Reduction::Sum,
                    &x,
                    (0..4).filter(|axis| set >> axis & 1 == 1).collect(),
                );
            }
        }
    });
}

#[test]
fn mean() {
    cases(&DType::ALL, 30, |rng, dtype| {
        let shape = shape(rng, 0);
        let axes: Axes = (0..shape.len()).filter(|_| rng.bool()).collect();
        let x = strided(rng, &shape, dtype, &|rng| {
            Scalar::Int(rng.i64(if dtype.is_unsigned() { 0 } else { -90 }..120))
        });
        let divisor = axes.iter().map(|axis| shape[axis]).product::<usize>() * rng.usize(1..3);
        let mean = |group: Vec<Scalar>| {
            let sum: i128 = group.into_iter().map(integer).sum();
            match dtype.is_float() {
                true => (sum as f64 / divisor as f64).into(),
                false => wrapped(sum.checked_div(divisor as i128).unwrap_or(0)),
            }
        };
        let expected: Vec<_> = groups(&x, axes).into_iter().map(mean).collect();
        let tolerance = Tolerance { units: 1.0, floor: 0.0 };
        check(
            &Kernel::Mean { axes, divisor },
            &[&x],
            (&[expected.len()], dtype),
            &expected,
            tolerance,
        );
    });
}

#[test]
fn arg_extreme() {
    cases(&DType::ALL, 30, |rng, dtype| {
        let mut shape = shape(rng, 1);
        let (axis, largest) = (rng.usize(..shape.len()), rng.bool());
        shape[axis] = shape[axis].max(1);
        let x = if rng.bool() { wild(rng, &shape, dtype) } else { tame(rng, &shape, dtype) };
        let op = if largest { Binary::Maximum } else { Binary::Minimum };
        let position = |lane: Vec<Scalar>| {
            let best = lane.iter().copied().reduce(|a, b| join(op, dtype, a, b)).unwrap();
            let is_best = |&x: &Scalar| match dtype.is_float() {
                true => x.to_f64().is_nan() || x.to_f64() == best.to_f64(),
                false => x == best,
            };
            Scalar::Int(lane.iter().position(is_best).unwrap() as i64)
        };
        let expected: Vec<_> = groups(&x, Axes::one(axis)).into_iter().map(position).collect();
        let kernel = Kernel::ArgExtreme { largest, axis };
        check(&kernel, &[&x], (&[expected.len()], DType::Int64), &expected, EXACT);
    });
}

#[test]
fn cumulative_sum() {
    cases(&DType::ALL, 20, |rng, dtype| {
        let shape = shape(rng, 1);
        let (axis, x) = (rng.usize(..shape.len()), tame(rng, &shape, dtype));
        let ([_, length, inner], mut sums) = (around(&shape, axis), values(&x));
        for index in (0..sums.len()).filter(|index| index / inner % length > 0) {
            sums[index] = join(Binary::Add, dtype, sums[index - inner], sums[index]);
        }
        check(&Kernel::CumSum { axis }, &[&x], (&shape, dtype), &sums, EXACT);
    });
}

#[test]
fn softmax() {
    cases(&FLOATS, 80, |rng, dtype| {
        let shape = shape(rng, 1);
        let (axis, log, shift) =
            (rng.usize(..shape.len()), rng.bool(), [0.0, 500.0][rng.usize(..2)]);
        let x = strided(rng, &shape, dtype, &|rng| match rng.u32(..50_000) {
            0 => f64::NAN.into(),
            1..2000 => f64::NEG_INFINITY.into(),
            _ => (shift + f64::from(rng.i8(..)) / 32.0).into(),
        });
        let ([_, length, inner], inputs) = (around(&shape, axis), floats(&x));
        let log_sum = |lane: Vec<Scalar>| {
            // Summed in pairs, or the reference itself would drift in `f64`.
            let mut powers: Vec<f64> = lane.iter().map(|x| (x.to_f64() - shift).exp()).collect();
            while powers.len() > 1 {
                powers = powers.chunks(2).map(|pair| pair.iter().sum()).collect();
            }
            powers.iter().sum::<f64>().ln()
        };
        let log_sums: Vec<f64> = groups(&x, Axes::one(axis)).into_iter().map(log_sum).collect();
        let value = |index: usize| {
            let logarithm =
                inputs[index] - shift - log_sums[index / (length * inner) * inner + index % inner];
            Scalar::from(if log { logarithm } else { logarithm.exp() })
        };
        let expected: Vec<_> = (0..inputs.len()).map(value).collect();
        let tolerance = Tolerance { units: 16.0, floor: log.into() };
        check(&Kernel::Softmax { axis, log }, &[&x], (&shape, dtype), &expected, tolerance);
    });
}
