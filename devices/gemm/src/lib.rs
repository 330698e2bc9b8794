//! Matrix products, in a crate of their own because they are slow to compile.
//!
//! The entry points are not generic, so the library is compiled here and never again for a caller.

/// Rows, then columns. Strides are in elements, and an input's may be zero or negative.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub first: *mut T,
    pub shape: [usize; 2],
    pub strides: [isize; 2],
}

impl<T> Matrix<T> {
    pub fn cast<U>(self) -> Matrix<U> {
        Matrix { first: self.first.cast(), shape: self.shape, strides: self.strides }
    }
}

/// Overwrites the third matrix with the product of the first two, on the caller's thread.
///
/// # Safety
/// Each matrix must lie inside an allocation, and nothing else may touch the third's elements.
#[inline(never)]
pub unsafe fn multiply_f32(matrices: [Matrix<f32>; 3]) {
    // SAFETY: the caller's promise.
    unsafe { multiply(matrices, 1.0) }
}

/// # Safety
/// As for [`multiply_f32`].
#[inline(never)]
pub unsafe fn multiply_f64(matrices: [Matrix<f64>; 3]) {
    // SAFETY: the caller's promise.
    unsafe { multiply(matrices, 1.0) }
}

#[cfg(target_arch = "wasm32")]
unsafe fn multiply<T: Default + 'static>([a, b, out]: [Matrix<T>; 3], one: T) {
    let ([m, n], [_, k]) = (out.shape, a.shape);
    let [[a_down, a_across], [b_down, b_across]] = [a.strides, b.strides];
    let ([down, across], alone) = (out.strides, gemm::Parallelism::None);
    // SAFETY: the caller vouches for the elements of all three.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            m, n, k,
            out.first, across, down, false,
            a.first, a_across, a_down,
            b.first, b_across, b_down,
            T::default(), one, false, false, false, alone,
        )
    };
}

#[cfg(not(target_arch = "wasm32"))]
unsafe fn multiply<T: faer::traits::ComplexField>([a, b, out]: [Matrix<T>; 3], one: T) {
    use faer::linalg::matmul::matmul;
    use faer::{Accum, MatMut, MatRef, Par};

    // SAFETY: the caller vouches for the inputs' elements.
    let [a, b] = [a, b].map(|Matrix { first, shape: [m, n], strides: [down, across] }| unsafe {
        MatRef::from_raw_parts(first, m, n, down, across)
    });
    let Matrix { first, shape: [m, n], strides: [down, across] } = out;
    // SAFETY: the caller vouches that these elements are ours alone.
    let out = unsafe { MatMut::from_raw_parts_mut(first, m, n, down, across) };
    matmul(out, Accum::Replace, a, b, one, Par::Seq);
}
