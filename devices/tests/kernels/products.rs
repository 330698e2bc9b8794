use fastrand::Rng;
use sporeling_devices::*;

use crate::harness::*;

/// Sums are exact, so any order of adding gives the reference's result.
fn check_product(rng: &mut Rng, dtype: DType, batch: &[usize], [m, n, k]: [usize; 3]) {
    let (transpose_a, transpose_b) = (rng.bool(), rng.bool());
    let mut input = |rows, columns, transposed| {
        let sides = if transposed { [columns, rows] } else { [rows, columns] };
        let shape = [&narrower(rng, batch)[..], &sides].concat();
        let stored = tame(rng, &shape, dtype);
        let mut order: Vec<_> = (0..shape.len()).collect();
        order[shape.len() - 2..].rotate_left(transposed.into());
        let upright = stored.view(stored.geometry().permute(&order));
        (broadcast(&upright, &[batch, &[rows, columns]].concat()), stored)
    };
    let ((left, a), (right, b)) = (input(m, k, transpose_a), input(k, n, transpose_b));
    let bias = rng.bool().then(|| tame(rng, &[n], dtype));
    let shape = [batch, &[m, n]].concat();
    let element = |index: usize| {
        let (product, row, column) = (index / (m * n), index / n, index % n);
        let pairs = (0..k).map(|i| (left[row * k + i], right[(product * k + i) * n + column]));
        let pairs = pairs.chain(bias.iter().map(|bias| (bias.get(column), Scalar::Int(1))));
        match dtype.is_float() {
            true => pairs.map(|(a, b)| a.to_f64() * b.to_f64()).sum::<f64>().into(),
            false => {
                wrapped(pairs.map(|(a, b)| i128::from(a.to_i64().wrapping_mul(b.to_i64()))).sum())
            }
        }
    };
    let expected: Vec<_> = (0..shape.iter().product()).map(element).collect();
    let inputs: Vec<_> = [&a, &b].into_iter().chain(&bias).collect();
    check(&Kernel::MatMul { transpose_a, transpose_b }, &inputs, (&shape, dtype), &expected, EXACT);
}

#[test]
fn small_products() {
    cases(&DType::ALL, 100, |rng, dtype| {
        let batch: Vec<_> = (0..rng.usize(..3)).map(|_| rng.usize(..5)).collect();
        let sizes = [(); 3].map(|()| [0, 1, 1, 2, 3, 5, 8, 17, 33, 50][rng.usize(..10)]);
        check_product(rng, dtype, &batch, sizes);
    });
}

#[test]
fn products_cut_into_blocks() {
    cases(&[DType::Float32, DType::Float32, DType::Float64, DType::Int32], 2, |rng, dtype| {
        for sizes in [[64, 130, 600], [201, 67, 90], [1, 1100, 700], [1500, 1, 500], [10, 128, 64]]
        {
            check_product(rng, dtype, &[], sizes);
        }
        check_product(rng, dtype, &[3], [70, 90, 110]);
        check_product(rng, dtype, &[40, 3], [9, 10, 21]);
    });
}

#[test]
fn few_rows_and_a_large_matrix() {
    cases(&FLOATS, 12, |rng, dtype| check_product(rng, dtype, &[], [9, 150, 171]));
}

#[test]
fn a_product_cut_into_strips() {
    cases(&[DType::Float32], 2, |rng, dtype| check_product(rng, dtype, &[], [259, 390, 257]));
}

#[test]
fn threads_do_not_change_rounding() {
    let mut rng = Rng::with_seed(1);
    let [a, b] =
        [[300, 700], [700, 200]].map(|shape| dense(&shape, DType::Float32, |_| rng.f64().into()));
    let product = Kernel::MatMul { transpose_a: false, transpose_b: false };
    // `results` compares one thread with three.
    results(&product, &[&a, &b], &[300, 200], DType::Float32);
    for (axes, kept) in [(Axes::one(0), 700), (Axes::one(1), 300), (Axes::all(2), 1)] {
        results(
            &Kernel::Reduce { reduction: Reduction::Sum, axes },
            &[&a],
            &[kept],
            DType::Float32,
        );
    }
}
