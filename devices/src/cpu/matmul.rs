//! Matrix products, cut into blocks for the pool.
//!
//! The blocks follow from the shapes alone, since a block's size can change how it is summed.

use gemm::Matrix;
use ndarray::Ix2;

use super::copy::copy;
use super::fused::{Block, Epilogue};
use super::memory::{Address, Staged, compute_as, raw_view, scratch};
use super::number::{Number, with_number, working};
use super::walk::Walk;
use super::{Isa, elementwise, rows, split};
use crate::{Binary, DType, Machine, Operand, Result};

/// Multiply-adds that cost as much as one element of cheap arithmetic.
const PRODUCTS_PER_ELEMENT: usize = 8;

pub fn matmul(
    machine: &Machine,
    [a, b]: [&Operand; 2],
    transposed: [bool; 2],
    bias: Option<&Operand>,
    out: &Operand,
    epilogue: Epilogue,
) -> Result<()> {
    if out.count() == 0 {
        return Ok(());
    }
    let dtype = working(out.dtype());
    let (a, b) = (Staged::typed(machine, a, dtype)?, Staged::typed(machine, b, dtype)?);
    let bias = bias.map(|bias| Staged::dense(machine, bias, dtype)).transpose()?;
    let bias = bias.as_ref().map(Staged::operand);
    compute_as(machine, dtype, out, &|out| {
        let [a, b] = [a.operand(), b.operand()];
        if packs(machine.isa, dtype) || !is_cheaper_transposed(&a, &b, transposed) {
            multiply(machine, [a, b], transposed, bias, out, epilogue);
            return Ok(());
        }
        let (a_flipped, out_flipped) =
            (a.geometry().permute(&[1, 0]), out.geometry().permute(&[1, 0]));
        let a = Staged::dense(machine, &if transposed[0] { a } else { a.view(&a_flipped) }, dtype)?;
        let product = scratch(machine, &out_flipped.shape, dtype, out)?;
        multiply(
            machine,
            [b, a.operand()],
            [!transposed[1], false],
            None,
            &product.operand(),
            None,
        );
        copy(machine, &product.operand(), &out.view(&out_flipped))?;
        bias.map_or(Ok(()), |bias| elementwise::binary(machine, Binary::Add, out, &bias, out))
    })
}

/// Whether large products of this type are packed here, and not left to the library.
fn packs(isa: Isa, dtype: DType) -> bool {
    match (isa, dtype) {
        #[cfg(target_arch = "x86_64")]
        (Isa::Avx2(_), DType::Float32) => true,
        _ => false,
    }
}

/// Whether a few rows meet a large matrix whose columns are contiguous. The library would
/// transpose that matrix, so it is cheaper to transpose the rows and the result instead.
fn is_cheaper_transposed(a: &Operand, b: &Operand, transposed: [bool; 2]) -> bool {
    let [m_axis, k_axis] = transposed.map(usize::from);
    let (&[_, _], &[_, _]) = (a.shape(), b.shape()) else { return false };
    let (m, k, n) = (a.shape()[m_axis], b.shape()[k_axis], b.shape()[1 - k_axis]);
    b.dtype().is_float() && b.strides()[k_axis] == 1 && (8..=64).contains(&m) && n.min(k) >= 16 * m
}

/// All operands are of one working type, and the bias is contiguous.
fn multiply(
    machine: &Machine,
    inputs: [Operand; 2],
    transposed: [bool; 2],
    bias: Option<Operand>,
    out: &Operand,
    epilogue: Epilogue,
) {
    let dtype = out.dtype();
    let (batch, &[mut m, n]) = out.shape().split_last_chunk().expect("the output has two axes");
    let [(a_batch, [a_rows, k], mut a_strides), (b_batch, b_shape, b_strides)] = [0, 1].map(|i| {
        let (batch, &[rows, columns]) = inputs[i].shape().split_last_chunk().expect("two axes");
        let (steps, &[down, across]) = inputs[i].strides().split_last_chunk().expect("two axes");
        assert!(!batch.contains(&0), "an empty batch does not broadcast");
        match transposed[i] {
            false => ((batch, steps), [rows, columns], [down, across]),
            true => ((batch, steps), [columns, rows], [across, down]),
        }
    });
    assert_eq!((a_rows, b_shape), (m, [k, n]), "the matrices fit");
    assert!(bias.is_none_or(|bias| bias.count() == n), "the bias fits");
    let mut walk = Walk::broadcasting(batch, [a_batch, b_batch]);
    // Matrices that lie one below the other and share their partner are one tall matrix.
    if let [step, 0] = walk.axes[0].strides
        && (m == 1 || step == a_strides[0] * m as isize)
    {
        a_strides[0] = step / m as isize;
        m *= std::mem::replace(&mut walk.axes[0].size, 1);
    }
    let products = out.count() / (m * n);
    let [height, width] = block_shape(products, [m, n, k]);
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let ([a, b], target) = (inputs.each_ref().map(Address::of), Address::of(out));
    let bias = bias.as_ref().map(Address::of).zip(rows::binary(Binary::Add, dtype));
    let block = |task: usize| {
        let product = task / (down * across);
        let (row, column) = (task / across % down * height, task % across * width);
        let (height, width) = (height.min(m - row), width.min(n - column));
        let [a_offset, b_offset] = walk.offsets(product);
        let a = a.offset(a_offset + row as isize * a_strides[0], dtype);
        let b = b.offset(b_offset + column as isize * b_strides[1], dtype);
        let start = (product * m + row) * n + column;
        let target = target.skip(start, dtype);
        let matrices = [
            Matrix { first: a.cast(), shape: [height, k], strides: a_strides },
            Matrix { first: b.cast(), shape: [k, width], strides: b_strides },
            Matrix { first: target.cast(), shape: [height, width], strides: [n as isize, 1] },
        ];
        // SAFETY: the shapes fit, as checked above, and no other task has this block.
        unsafe {
            match dtype {
                DType::Float32 => multiply_f32(machine.isa, matrices.map(Matrix::cast)),
                DType::Float64 => gemm::multiply_f64(matrices.map(Matrix::cast)),
                _ => with_number!(@arms dtype, T, multiply_plainly::<T>(matrices), Int32 i32,
                    Int64 i64, UInt64 i64),
            }
            if let Some((bias, add)) = bias {
                for row in (0..height).map(|row| target.skip(row * n, dtype)) {
                    add(machine.isa, &[row, bias.skip(column, dtype), row], width);
                }
            }
        }
        if let Some(epilogue) = epilogue {
            epilogue(Block { start, stretches: height, length: width, pitch: n });
        }
    };
    if down * across > 1 {
        machine.pool().run(products * down * across, &block);
    } else {
        let cost = (m * n).saturating_mul(k.div_ceil(PRODUCTS_PER_ELEMENT));
        split(machine, products, cost, &|tasks| tasks.for_each(block));
    }
}

/// Halves the blocks while the halves are worth a task. Each cut makes the library read the other
/// input once more, so the more blocks there are, the larger each must be.
fn block_shape(products: usize, [mut m, mut n, k]: [usize; 3]) -> [usize; 2] {
    /// The library packs a strip of columns once for all rows. This many stay in the cache.
    const STRIP: usize = 192;
    let mut blocks = products;
    if m >= 256 && k >= 256 && n > 2 * STRIP {
        // Rows are cut too, so that the narrow last strip leaves two threads equal shares.
        blocks *= 2 * n.div_ceil(STRIP);
        (m, n) = (m.div_ceil(2).next_multiple_of(4), STRIP);
    }
    while blocks < 256 && (m * n).saturating_mul(k) >= (1 << 19) * blocks.pow(3).min(256) {
        // Other kernels share out rows, so a cut between rows leaves each thread its cached data.
        if m >= 128 || m >= n.max(16) {
            m = m.div_ceil(2).next_multiple_of(4);
        } else if n >= 32 {
            n = n.div_ceil(2).next_multiple_of(16);
        } else {
            break;
        }
        blocks *= 2;
    }
    [m, n]
}

/// # Safety
/// As for [`gemm::multiply_f32`]. The third matrix has contiguous rows.
unsafe fn multiply_f32(isa: Isa, matrices: [Matrix<f32>; 3]) {
    match isa {
        // SAFETY: the caller's promise. A product that suits is not empty.
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2(simd) if super::packed::suits(&matrices) => unsafe {
            super::packed::multiply(simd, matrices)
        },
        // SAFETY: the caller's promise.
        _ => unsafe { gemm::multiply_f32(matrices) },
    }
}

/// # Safety
/// As for [`gemm::multiply_f32`], with elements of `T`.
unsafe fn multiply_plainly<T: Number>(matrices: [Matrix<u8>; 3]) {
    // SAFETY: the caller's promise.
    let (a, b, mut out) = unsafe {
        let [a, b, out] = matrices.map(|matrix| {
            raw_view(
                matrix.first.cast::<T>(),
                Ix2(matrix.shape[0], matrix.shape[1]),
                &matrix.strides,
            )
        });
        (a.deref_into_view(), b.deref_into_view(), out.deref_into_view_mut())
    };
    for (mut sums, factors) in out.outer_iter_mut().zip(a.outer_iter()) {
        sums.fill(T::ZERO);
        for (&factor, terms) in factors.iter().zip(b.outer_iter()) {
            sums.zip_mut_with(&terms, |sum, &term| *sum = sum.plus(factor.times(term)));
        }
    }
}
