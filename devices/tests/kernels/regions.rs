use sporeling_devices::region::{Extent, Instruction, Operation, Region};
use sporeling_devices::*;

use crate::harness::*;

/// `reduce(tanh(x) * y)`, where `y` broadcasts to `x`.
fn fused(shape: &[usize], length: usize, dtype: DType, reduce: Operation) -> Kernel {
    let instruction = |operation, operands: &[usize], extent| Instruction {
        operation,
        operands: operands.into(),
        dtype,
        extent,
    };
    let load = |input| Operation::Load { input, shape: shape.into() };
    let code = vec![
        instruction(load(0), &[], Extent::Element),
        instruction(Operation::Unary(Unary::Tanh), &[0], Extent::Element),
        instruction(load(1), &[], Extent::Element),
        instruction(Operation::Binary(Binary::Mul), &[1, 2], Extent::Element),
        instruction(reduce, &[3], Extent::Total),
    ];
    let rows = shape.iter().product::<usize>() / length;
    Kernel::Fused(Region::new([rows, length], None, code, vec![4]).into())
}

#[test]
fn a_region_gives_the_bits_of_its_kernels_on_any_layout_and_threads() {
    let table: [(&[usize], &[usize], usize); 7] = [
        (&[3, 5], &[1], 5),
        (&[20, 2100], &[1], 2100),
        (&[300, 130], &[0], 130),
        (&[70, 1100], &[0], 1100),
        (&[4000, 9], &[0], 9),
        (&[30, 20, 49], &[0, 2], 49),
        (&[200, 190], &[0, 1], 38_000),
    ];
    cases(&[DType::Float32, DType::Float16], 1, |rng, dtype| {
        for (shape, reduced, length) in table {
            let (reduction, axes) = (Reduction::Sum, reduced.iter().copied().collect());
            let narrow = narrower(rng, shape);
            let (x, y) = (tame(rng, shape, dtype), tame(rng, &narrow, dtype));
            let others = (0..shape.len()).filter(|axis| !reduced.contains(axis));
            let kept: Vec<usize> = others.map(|axis| shape[axis]).collect();
            let reduce = Operation::Reduce { reduction, shape: shape.into(), axes, divisor: None };
            let got = results(&fused(shape, length, dtype, reduce), &[&x, &y], &kept, dtype);
            for ([machine, _], got) in MACHINES.iter().zip(got) {
                let (terms, sums) = (output(shape, dtype), output(&kept, dtype));
                launch(machine, &Kernel::Unary(Unary::Tanh), &[&x], &[&terms]).unwrap();
                launch(machine, &Kernel::Binary(Binary::Mul), &[&terms, &y], &[&terms]).unwrap();
                launch(machine, &Kernel::Reduce { reduction, axes }, &[&terms], &[&sums]).unwrap();
                assert_close(&got, &values(&sums), EXACT, &(shape, reduced, dtype));
            }
        }
    });
}
