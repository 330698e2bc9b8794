use fastrand::Rng;
use sporeling_devices::*;

use crate::harness::*;

#[test]
fn copy_casts_between_all_types() {
    cases(&DType::ALL, 4, |rng, from| {
        for to in DType::ALL {
            let shape = shape(rng, 0);
            let narrow = narrower(rng, &shape);
            let x = wild(rng, &narrow, from);
            check(&Kernel::Copy, &[&x], (&shape, to), &broadcast(&x, &shape), EXACT);
        }
    });
}

#[test]
fn copy_transposes() {
    cases(&[DType::Int8, DType::Float16, DType::Float32, DType::Int64], 1, |rng, dtype| {
        for shape in [[1, 8, 8], [1, 301, 257], [5, 67, 130], [700, 9, 7], [3, 3, 9000]] {
            let x = dense(&shape, dtype, |_| Scalar::Int(rng.i16(..).into()));
            for order in [[0, 2, 1], [2, 1, 0], [1, 2, 0], [2, 0, 1], [1, 0, 2]] {
                let x = x.view(x.geometry().permute(&order));
                check(&Kernel::Copy, &[&x], (x.shape(), dtype), &values(&x), EXACT);
            }
        }
    });
}

/// `whole`, after `patch` is written to the elements that `window` picks.
fn patched(whole: &Array, window: &Geometry, patch: &Array) -> Vec<Scalar> {
    let mut expected = values(whole);
    let positions = dense(whole.shape(), DType::Int64, |index| Scalar::Int(index as i64));
    for (at, value) in positions.view(window.clone()).scalars().zip(broadcast(patch, &window.shape))
    {
        expected[at.to_i64() as usize] = value;
    }
    expected
}

#[test]
fn strided_outputs() {
    cases(&DType::ALL, 20, |rng, dtype| {
        let shape = shape(rng, 0);
        let ((window, extent), narrow) = (layout(rng, &shape), narrower(rng, &shape));
        let (base, patch) = (wild(rng, &[extent], dtype), wild(rng, &narrow, dtype));
        let (kernel, expected) =
            (Kernel::WriteWindow(window.clone()), patched(&base, &window, &patch));
        check(&kernel, &[&base, &patch], (&[extent], dtype), &expected, EXACT);

        let machine = &MACHINES.last().unwrap()[1];
        let target = machine.duplicate(&base).unwrap();
        launch(machine, &kernel, &[&target, &patch], &[&target]).unwrap();
        assert_close(&target, &expected, EXACT, &kernel);

        let other = tame(rng, &narrow, DType::Int16);
        launch(machine, &Kernel::Copy, &[&other], &[&target.view(window.clone())]).unwrap();
        assert_close(&target, &patched(&base, &window, &other), EXACT, &window);
    });
}

#[test]
fn fill_and_range() {
    cases(&DType::ALL, 10, |rng, dtype| {
        let shape = shape(rng, 0);
        let (count, ty) = (shape.iter().product(), (&shape[..], dtype));
        let value = [Scalar::Int(-3), Scalar::UInt(u64::MAX), 2.5.into()][rng.usize(..3)];
        check(&Kernel::Fill(value), &[], ty, &vec![value; count], EXACT);
        let start = (1 << 60) + 1;
        let whole: Vec<_> = (0..count as i64).map(|i| Scalar::Int(start - 3 * i)).collect();
        check(
            &Kernel::Range { start: start.into(), step: Scalar::Int(-3) },
            &[],
            ty,
            &whole,
            EXACT,
        );
        let parts: Vec<_> = (0..count).map(|i| (2.0 + 0.1 * i as f64).into()).collect();
        check(&Kernel::Range { start: Scalar::Int(2), step: 0.1.into() }, &[], ty, &parts, EXACT);
    });
}

#[test]
fn concat() {
    cases(&DType::ALL, 15, |rng, dtype| {
        let mut shape = shape(rng, 1);
        let axis = rng.usize(..shape.len());
        let sizes = [shape[axis], rng.usize(..2), rng.usize(..=shape[axis])];
        let parts = sizes.map(|size| {
            shape[axis] = size;
            wild(rng, &shape, dtype)
        });
        shape[axis] = sizes.iter().sum();
        let ([outer, _, inner], elements) = (around(&shape, axis), parts.each_ref().map(values));
        let slab = |index: usize| {
            let (outer, part) = (index / 3, index % 3);
            elements[part][outer * sizes[part] * inner..][..sizes[part] * inner].to_vec()
        };
        let expected: Vec<_> = (0..3 * outer).flat_map(slab).collect();
        check(&Kernel::Concat { axis }, &parts.each_ref(), (&shape, dtype), &expected, EXACT);
    });
}

/// An axis, indices into it, the shape that they gather, and the position of each gathered element.
fn lookup(rng: &mut Rng, shape: &[usize]) -> (usize, Array, Vec<usize>, Vec<usize>) {
    let axis = rng.usize(..shape.len());
    let [outer, size, inner] = around(shape, axis);
    let counts = [vec![0], vec![], vec![2, 3], vec![size + 1]];
    let counts = &counts[if size == 0 { 0 } else { rng.usize(..4) }];
    let indices = strided(rng, counts, DType::Int64, &|rng| rng.i64(0..size.max(1) as i64).into());
    let rows = (0..outer)
        .flat_map(|outer| indices.scalars().map(move |at| outer * size + at.to_i64() as usize));
    let positions = rows.flat_map(|row| row * inner..(row + 1) * inner).collect();
    (axis, indices, [&shape[..axis], counts, &shape[axis + 1..]].concat(), positions)
}

#[test]
fn gather() {
    cases(&DType::ALL, 20, |rng, dtype| {
        let shape = shape(rng, 1);
        let (x, (axis, indices, gathered, positions)) =
            (wild(rng, &shape, dtype), lookup(rng, &shape));
        let expected: Vec<_> = positions.iter().map(|&at| x.get(at)).collect();
        check(&Kernel::Gather { axis }, &[&x, &indices], (&gathered, dtype), &expected, EXACT);
    });
}

#[test]
fn scatter() {
    cases(&DType::ALL, 20, |rng, dtype| {
        let (shape, add) = (shape(rng, 1), rng.bool());
        let (axis, indices, gathered, positions) = lookup(rng, &shape);
        let (base, updates) = (tame(rng, &shape, dtype), tame(rng, &gathered, dtype));
        let mut expected = values(&base);
        for (&at, update) in positions.iter().zip(updates.scalars()) {
            expected[at] = match (add, dtype.is_float()) {
                (true, true) => (expected[at].to_f64() + update.to_f64()).into(),
                (true, false) => wrapped(integer(expected[at]) + integer(update)),
                (false, _) => update,
            };
        }
        check(
            &Kernel::Scatter { axis, combine: add.then_some(Binary::Add) },
            &[&base, &indices, &updates],
            (&shape, dtype),
            &expected,
            EXACT,
        );
    });
}

#[test]
fn wrap_indices() {
    let integers: Vec<_> = DType::ALL.into_iter().filter(|dtype| dtype.is_integer()).collect();
    cases(&integers, 10, |rng, dtype| {
        let (shape, lowest) = (shape(rng, 0), if dtype.is_signed() { -9 } else { 0 });
        let indices = strided(rng, &shape, dtype, &|rng| rng.i64(lowest..9).into());
        let expected: Vec<_> =
            indices.scalars().map(|at| at.to_i64().rem_euclid(9).into()).collect();
        check(
            &Kernel::WrapIndices { size: 9, negatives: true },
            &[&indices],
            (&shape, DType::Int64),
            &expected,
            EXACT,
        );
    });
}

#[test]
fn a_bad_index_is_named() {
    let index = |value, dtype| dense(&[1], dtype, |_| value);
    let [x, one, wrapped] = [(3, DType::Int8), (1, DType::Int8), (1, DType::Int64)]
        .map(|(size, dtype)| output(&[size], dtype));
    let (wrap, scatter) = (
        Kernel::WrapIndices { size: 3, negatives: true },
        Kernel::Scatter { axis: 0, combine: None },
    );
    for (kernel, inputs, out, named) in [
        (&wrap, vec![&index(Scalar::Int(-4), DType::Int8)], &wrapped, "-4"),
        (
            &wrap,
            vec![&index(Scalar::UInt(u64::MAX), DType::UInt64)],
            &wrapped,
            "18446744073709551615",
        ),
        (&Kernel::Gather { axis: 0 }, vec![&x, &index(Scalar::Int(3), DType::Int64)], &one, "3"),
        (
            &scatter,
            vec![&x, &index(Scalar::Int(-1), DType::Int64), &one],
            &output(&[3], DType::Int8),
            "-1",
        ),
    ] {
        let error = launch(machine(), kernel, &inputs, &[out]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Runtime);
        assert_eq!(
            error.headline(),
            format!("Index {named} is out of range for an axis of size 3.")
        );
    }
}

#[test]
fn every_16_bit_float_and_every_tie_converts() {
    let patterns = machine().array(&[1 << 16], &Vec::from_iter(0..=u16::MAX)).unwrap();
    for dtype in [DType::Float16, DType::BFloat16] {
        let x = Array::new(patterns.buffer().clone(), patterns.geometry().clone(), dtype);
        check(&Kernel::Copy, &[&x], (x.shape(), DType::Float32), &values(&x), EXACT);
        let around_tie = |pair: &[f64]| {
            let (exact, tie) = (pair[0] as f32, pair[0].midpoint(pair[1]) as f32);
            [exact, tie.next_down(), tie, tie.next_up()]
        };
        let mut wide: Vec<f32> = floats(&x).windows(2).flat_map(around_tie).collect();
        wide.extend([65519.996, 65520.0, f32::MAX, f32::from_bits(u32::MAX)]);
        let round = |&x: &f32| match dtype {
            DType::Float16 => f16::from_f32(x).to_scalar(),
            _ => bf16::from_f32(x).to_scalar(),
        };
        let (x, expected) = (
            machine().array(&[wide.len()], &wide).unwrap(),
            Vec::from_iter(wide.iter().map(round)),
        );
        check(&Kernel::Copy, &[&x], (x.shape(), dtype), &expected, EXACT);
    }
}
