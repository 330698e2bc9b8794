use sporeling_devices::*;

use crate::harness::*;

/// The largest error over these inputs, in units in the last place. It must be at most three.
fn worst_error(op: Unary, reference: fn(f64) -> f64, bits: &mut dyn Iterator<Item = u32>) -> f64 {
    let inputs: Vec<f32> = bits.map(f32::from_bits).collect();
    let x = machine().array(&[inputs.len()], &inputs).unwrap();
    let mut worst = 0f64;
    for [machine, _] in MACHINES.iter() {
        let out = output(x.shape(), DType::Float32);
        launch(machine, &Kernel::Unary(op), &[&x], &[&out]).unwrap();
        for (&x, got) in inputs.iter().zip(floats(&out)) {
            let exact = reference(x.into());
            let rounded = exact as f32;
            if rounded.is_nan() || rounded.is_infinite() || exact == 0.0 {
                let same = got.to_bits() == f64::from(rounded).to_bits();
                assert!(same || got.is_nan() && exact.is_nan(), "{op:?}({x:e}) is {got:e}");
            } else {
                let unit = rounded.abs() - rounded.abs().next_down();
                let error = (got - exact).abs() / f64::from(unit);
                assert!(error <= 3.0, "{op:?}({x:e}) is {got:e}, {error} units from {exact:e}");
                worst = worst.max(error);
            }
        }
    }
    worst
}

const FUNCTIONS: [Formula<f64>; 5] = [
    (Unary::Exp, f64::exp),
    (Unary::Log, f64::ln),
    (Unary::Tanh, f64::tanh),
    (Unary::Sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
    (Unary::Erf, libm::erf),
];

#[test]
fn vector_functions_are_within_three_units() {
    let edges = [0.0, 1.0, 0.625, 4.0, 88.72284, 103.97208, f32::MIN_POSITIVE, f32::INFINITY];
    let near = |edge: f32| (0..64).map(move |step| edge.to_bits().saturating_sub(32) + step);
    for (op, reference) in FUNCTIONS {
        let edges = edges.into_iter().flat_map(near).flat_map(|bits| [bits, bits | 1 << 31]);
        worst_error(op, reference, &mut (0..=u32::MAX).step_by(8191).chain(edges));
    }
}

#[test]
#[ignore = "takes every f32, which is slow"]
fn vector_functions_are_within_three_units_everywhere() {
    for (op, reference) in FUNCTIONS {
        let block = |high: u32| worst_error(op, reference, &mut (high << 16..=high << 16 | 0xffff));
        println!("{op:?}: {:.2}", (0..1 << 16).map(block).fold(0.0, f64::max));
    }
}

#[test]
fn long_sums_stay_accurate() {
    let tenth = dense(&[], DType::Float32, |_| 0.1.into());
    let tolerance = Tolerance { units: 16.0, floor: 0.0 };
    for (shape, axis) in
        [([1, 1 << 23], 1), ([3, 1 << 21], 1), ([1 << 21, 3], 0), ([1 << 16, 100], 0)]
    {
        let x = tenth.view(tenth.geometry().broadcast(&shape));
        let kernel = Kernel::Reduce { reduction: Reduction::Sum, axes: Axes::one(axis) };
        let expected = vec![(0.1 * shape[axis] as f64).into(); shape[1 - axis]];
        check(&kernel, &[&x], (&[expected.len()], DType::Float32), &expected, tolerance);
    }
    let x = tenth.view(tenth.geometry().broadcast(&[100_000]));
    let expected: Vec<_> = (1..=100_000).map(|count| (0.1 * f64::from(count)).into()).collect();
    check(&Kernel::CumSum { axis: 0 }, &[&x], (x.shape(), DType::Float32), &expected, tolerance);
}
