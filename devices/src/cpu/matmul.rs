//! Matrix products: their batches, biases and epilogues, around the plans of `gemm`.

use std::ops::Range;

use gemm::{Batch, Matrix, Plan, Room};
use ndarray::Ix2;

use super::copy::{copy, fill};
use super::fused::{Block, Epilogue};
use super::memory::{Address, Staged, compute_as, raw_view, scratch};
use super::number::{Number, with_number, working};
use super::reduce::reduce;
use super::walk::{Step, Walk};
use super::{elementwise, rows};
use crate::{Axes, Binary, DType, Machine, Operand, Reduction, Result};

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
    let add_bias = |out: &Operand| {
        bias.map_or(Ok(()), |bias| elementwise::binary(machine, Binary::Add, out, &bias, out))
    };
    compute_as(machine, dtype, out, &|out| {
        let [a, b] = [a.operand(), b.operand()];
        if is_cheaper_transposed(&a, &b, transposed) {
            transposed_product(machine, [a, b], transposed, out)?;
            return add_bias(out);
        }
        let job = Job::new(machine, [a, b], transposed, out);
        let [m, n, k] = job.shape;
        assert!(bias.is_none_or(|bias| bias.count() == n), "the bias fits");
        let parts = job.parts();
        if k == 0 {
            fill(machine, 0.into(), out)?;
        } else if parts > 1 {
            let partial = scratch(machine, &[parts, m, n], dtype, out)?;
            job.in_parts(&partial.operand()).run();
            reduce(machine, Reduction::Sum, Axes::one(0), &partial.operand(), out)?;
        } else {
            Job { bias: bias.as_ref().map(Address::of), epilogue, ..job }.run();
            return Ok(());
        }
        add_bias(out)
    })
}

/// Whether a few rows meet a large matrix whose columns are contiguous. Packing would
/// transpose that matrix, so it is cheaper to transpose the rows and the result instead.
fn is_cheaper_transposed(a: &Operand, b: &Operand, transposed: [bool; 2]) -> bool {
    let [m_axis, k_axis] = transposed.map(usize::from);
    let (&[_, _], &[_, _]) = (a.shape(), b.shape()) else { return false };
    let (m, k, n) = (a.shape()[m_axis], b.shape()[k_axis], b.shape()[1 - k_axis]);
    b.dtype().is_float() && b.strides()[k_axis] == 1 && (9..=64).contains(&m) && n.min(k) >= 16 * m
}

fn transposed_product(
    machine: &Machine,
    [a, b]: [Operand; 2],
    transposed: [bool; 2],
    out: &Operand,
) -> Result<()> {
    let [a_flipped, out_flipped] = [&a, out].map(|x| x.geometry().permute(&[1, 0]));
    let a = Staged::dense(machine, &if transposed[0] { a } else { a.view(&a_flipped) }, a.dtype())?;
    let product = scratch(machine, &out_flipped.shape, out.dtype(), out)?;
    Job::new(machine, [b, a.operand()], [!transposed[1], false], &product.operand()).run();
    copy(machine, &product.operand(), &out.view(&out_flipped))
}

/// Invariant: the addresses hold `products` matrices of `shape`, all of the working type `dtype`.
struct Job<'a> {
    machine: &'a Machine,
    dtype: DType,
    products: usize,
    /// `[m, n, k]`.
    shape: [usize; 3],
    /// The terms of all products together, if those are parts of one.
    terms: Option<usize>,
    inputs: [Address; 2],
    strides: [[isize; 2]; 2],
    walk: Walk<2>,
    /// Contiguous, as is the bias.
    out: Address,
    bias: Option<Address>,
    epilogue: Epilogue<'a>,
}

impl<'a> Job<'a> {
    fn new(
        machine: &'a Machine,
        inputs: [Operand; 2],
        transposed: [bool; 2],
        out: &Operand,
    ) -> Self {
        let (batch, &[mut m, n]) = out.shape().split_last_chunk().expect("the output has two axes");
        let [(a_batch, [a_rows, k], mut a_strides), (b_batch, b_shape, b_strides)] =
            [0, 1].map(|i| {
                let (batch, &[rows, columns]) =
                    inputs[i].shape().split_last_chunk().expect("two axes");
                let (steps, &[down, across]) =
                    inputs[i].strides().split_last_chunk().expect("two axes");
                assert!(!batch.contains(&0), "an empty batch does not broadcast");
                match transposed[i] {
                    false => ((batch, steps), [rows, columns], [down, across]),
                    true => ((batch, steps), [columns, rows], [across, down]),
                }
            });
        assert_eq!((a_rows, b_shape), (m, [k, n]), "the matrices fit");
        let mut walk = Walk::broadcasting(batch, [a_batch, b_batch]);
        // Matrices that lie one below the other and share their partner are one tall matrix.
        if let [step, 0] = walk.axes[0].strides
            && walk.axes[0].size > 1
            && (m == 1 || step == a_strides[0] * m as isize)
        {
            a_strides[0] = step / m as isize;
            m *= std::mem::replace(&mut walk.axes[0].size, 1);
        }
        Self {
            machine,
            dtype: out.dtype(),
            products: out.count() / (m * n),
            shape: [m, n, k],
            terms: None,
            inputs: inputs.each_ref().map(Address::of),
            strides: [a_strides, b_strides],
            walk,
            out: Address::of(out),
            bias: None,
            epilogue: None,
        }
    }

    /// Into how many parts the terms are cut, since a small output gives threads little to share.
    fn parts(&self) -> usize {
        let [m, n, k] = self.shape;
        let is_small = self.products == 1 && m.max(n) <= 256;
        // Threads that shared rows instead would each pack all of the right matrix.
        let least = if m.min(n) >= 128 && k >= 1024 { 2 } else { 1 };
        // The terms of a weight's gradient are rows of a batch, which the threads have shared out.
        let follows_rows = self.products == 1
            && self.strides[0][0] == 1
            && m * n / 256 <= k
            && self.machine.isa.has_distant_cores();
        let parts = match (is_small, follows_rows) {
            (true, _) => (k / (4 * m.max(n)).max(1024)).clamp(least, 16),
            (false, true) => least,
            (false, false) => 1,
        };
        1 << parts.ilog2()
    }

    /// The batch of products whose sum this one is, with a matrix of `partial` for each.
    fn in_parts(self, partial: &Operand) -> Self {
        let ([m, n, k], parts) = (self.shape, partial.shape()[0]);
        let depth = k.div_ceil(parts);
        let strides = [self.strides[0][1], self.strides[1][0]].map(|step| step * depth as isize);
        Self {
            products: parts,
            shape: [m, n, depth],
            terms: Some(k),
            walk: Walk::new([Step { size: parts, strides }].into_iter()),
            out: Address::of(partial),
            ..self
        }
    }

    /// Whether a matrix with contiguous columns meets one column. Transposed, that is a row that
    /// meets contiguous rows, and the output's elements are where they were.
    fn is_flipped(&self) -> bool {
        self.shape[1] == 1 && self.strides[0][0] == 1 && self.strides[0][1] != 1
    }

    fn run(&self) {
        let (plan, pool) = (self.plan(), self.machine.pool());
        for terms in plan.passes() {
            // SAFETY: the job's invariant. The pool gives each task to one thread.
            pool.share(plan.tasks(), plan.reserve(), &|tasks| unsafe {
                plan.work(terms.clone(), tasks, self)
            });
        }
    }

    fn plan(&self) -> Plan {
        let [a, b, _] = self.matrices(0);
        let shape = [a.shape[0], b.shape[1], a.shape[1]];
        if !self.dtype.is_float() {
            return with_number!(@arms self.dtype, T,
                Plan::of_blocks(multiply_plainly::<T>, shape, self.products),
                Int32 i32, Int64 i64, UInt64 i64);
        }
        #[cfg(not(target_arch = "x86_64"))]
        return Plan::of_library(self.dtype.size(), shape, self.products);
        #[cfg(target_arch = "x86_64")]
        {
            let (vectors, threads) = (self.machine.isa.vectors(), self.machine.pool().threads());
            // SAFETY: an `Isa` proves that the processor has its instructions.
            unsafe { Plan::of_vectors(vectors, self.dtype.size(), [a, b], self.products, threads) }
        }
    }
}

impl Batch for Job<'_> {
    fn matrices(&self, product: usize) -> [Matrix; 3] {
        let (&Self { dtype, shape: [m, n, k], .. }, offsets) = (self, self.walk.offsets(product));
        let k = self.terms.map_or(k, |all| k.min(all - product * k));
        let matrix = |first: Address, shape, strides: [isize; 2]| {
            let strides = strides.map(|stride| stride * dtype.size() as isize);
            Matrix { first: first.cast(), shape, strides }
        };
        let input = |i: usize, shape| {
            matrix(self.inputs[i].offset(offsets[i], dtype), shape, self.strides[i])
        };
        let (a, b) = (input(0, [m, k]), input(1, [k, n]));
        let out = matrix(self.out.skip(product * m * n, dtype), [m, n], [n as isize, 1]);
        if self.is_flipped() { [b, a, out].map(|x| x.transposed()) } else { [a, b, out] }
    }

    fn companions(&self) -> &[isize] {
        self.epilogue.map_or(&[], |epilogue| epilogue.companions)
    }

    fn finish(&self, product: usize, rows: Range<usize>, columns: Range<usize>) {
        let &Self { dtype, shape: [m, n, _], .. } = self;
        let (rows, columns) = if self.is_flipped() { (columns, rows) } else { (rows, columns) };
        let start = (product * m + rows.start) * n + columns.start;
        if let Some((bias, add)) = self.bias.zip(rows::binary(Binary::Add, dtype)) {
            let bias = bias.skip(columns.start, dtype);
            let isa = self.machine.isa.in_stretches(columns.len(), n, dtype);
            for row in (0..rows.len()).map(|row| self.out.skip(start + row * n, dtype)) {
                // SAFETY: the block lies in the output, and is this thread's.
                unsafe { add(isa, &[row, bias, row], columns.len()) };
            }
        }
        if let Some(epilogue) = self.epilogue {
            (epilogue.run)(Block { start, stretches: rows.len(), length: columns.len(), pitch: n });
        }
    }
}

/// # Safety
/// As for any kernel of a plan, with elements of `T`.
unsafe fn multiply_plainly<T: Number>(_: &Plan, block: &gemm::Block, _: &mut Room) {
    // SAFETY: the caller's promise.
    let (a, b, mut out) = unsafe {
        let [a, b, out] =
            block.matrices.map(|Matrix { first, shape: [rows, columns], strides }| {
                let strides = strides.map(|stride| stride / size_of::<T>() as isize);
                raw_view(first.cast::<T>(), Ix2(rows, columns), &strides)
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
