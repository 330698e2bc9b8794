//! Products of floats on x86-64, and the choice among three ways to compute them.
//!
//! | Way | When | How |
//! |---|---|---|
//! | dots | a few rows or columns, and contiguous terms | vectors run along the terms |
//! | streamed | a few rows, or a small right matrix | vectors run across its rows, where they lie |
//! | packed | otherwise | a part of it is laid out in panels, which stay in the second-level cache |

mod dots;
mod pack;
mod row;
mod sweep;
mod tile;
mod vector;

use std::arch::x86_64::{__m128, __m128d, __m256, __m256d, __m512, __m512d};

pub(crate) use pack::Packed;
use tile::ROWS;
use vector::Vector;

use crate::plan::{LEAST_SHARED, cost};
use crate::{Matrix, Plan};

/// The most terms that are added in turn. Longer sums are sums of such runs, which is more accurate.
const RUN: usize = 256;
/// Operands with fewer bytes than this are likely to be in the second-level cache.
const LEAST_FETCHED: usize = 128 << 10;

/// About how many elements of the left matrix and the output a task has.
const UNIT: usize = 32 << 10;
/// Multiplying this many rows by a part of the right matrix takes about as long as packing that.
const ROWS_PER_PACKING: usize = 96;
const FEW_ROWS: usize = 128;
const MANY_ROWS: usize = 512;
/// The bytes of panels that a Zen core reads again and again at no cost.
const ZEN_CACHED: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Vectors {
    Sse2,
    /// With FMA.
    Avx2,
    /// AVX2 on AMD's cores. Their third-level cache keeps up with a tile, and prefetching only
    /// crowds the first level. But two cores may share no cache, so a line is slow to change hands.
    Zen,
    Avx512,
}

impl Plan {
    /// For `products` whose inputs have the shapes and strides of `a` and `b`, and floats of `size`
    /// bytes. Neither is empty.
    ///
    /// # Safety
    /// The processor must have `vectors`.
    pub unsafe fn of_vectors(
        vectors: Vectors,
        size: usize,
        [a, b]: [Matrix; 2],
        products: usize,
        threads: usize,
    ) -> Self {
        let shape = [a.shape[0], b.shape[1], a.shape[1]];
        let is_shared = cost(shape).saturating_mul(products) >= LEAST_SHARED;
        let threads = if is_shared { threads } else { 1 };
        let is_zen = vectors == Vectors::Zen;
        let problem = Problem { a, b, shape, products, threads, is_zen };
        let plan = match (vectors, size == size_of::<f32>()) {
            (Vectors::Sse2, true) => problem.plan::<__m128>(),
            (Vectors::Sse2, false) => problem.plan::<__m128d>(),
            (Vectors::Avx2 | Vectors::Zen, true) => problem.plan::<__m256>(),
            (Vectors::Avx2 | Vectors::Zen, false) => problem.plan::<__m256d>(),
            (Vectors::Avx512, true) => problem.plan::<__m512>(),
            (Vectors::Avx512, false) => problem.plan::<__m512d>(),
        };
        Plan { claims_output: is_zen && threads > 1, ..plan }
    }
}

struct Problem {
    a: Matrix,
    b: Matrix,
    shape: [usize; 3],
    products: usize,
    threads: usize,
    is_zen: bool,
}

impl Problem {
    fn plan<V: Vector>(&self) -> Plan {
        let ([m, n, k], unit) = (self.shape, V::SIZE as isize);
        let is_flat = match m.min(n) {
            ..=4 => k >= 2 * V::LANES,
            few => few <= 8 && k >= 16 * V::LANES,
        };
        // The few rows or columns are worth gathering if they meet many.
        let [few, many] = dots::sides([self.a, self.b], self.shape).map(|x| x.strides[1] == unit);
        if is_flat && many && (few || m.max(n) >= 32) {
            self.dots::<V>()
        } else if self.b.strides[1] == unit && (m <= 2 * ROWS || self.is_compact::<V>()) {
            self.streamed::<V>()
        } else {
            self.packed::<V>()
        }
    }

    /// Into how many parts each product is cut so that each thread gets `each`.
    fn parts(&self, each: usize) -> usize {
        if self.threads > 1 { (self.threads * each).div_ceil(self.products) } else { 1 }
    }

    /// Whether the right matrix is as quick to read where it lies as it would be in panels.
    fn is_compact<V: Vector>(&self) -> bool {
        let [m, n, k] = self.shape;
        let is_panel = n <= V::PANEL && self.b.strides[0] == (n * V::SIZE) as isize;
        k * n <= 2048 || is_panel && m <= 8 * ROWS
    }

    fn dots<V: Vector>(&self) -> Plan {
        let ([m, n, _], parts) = (self.shape, self.parts(4));
        let cut = |side: usize| side.div_ceil(parts).next_multiple_of(16);
        let block = if m <= n { [m, cut(n)] } else { [cut(m), n] };
        let plan = Plan::new(dots::multiply::<V>, self.shape, self.products, block);
        Plan { run: RUN * V::LANES, ..plan }
    }

    fn streamed<V: Vector>(&self) -> Plan {
        /// As many rows of the right matrix as the processor can fetch ahead at once.
        const STREAMS: usize = 16;
        /// The bytes of sums that stay in the first-level cache while those pass.
        const SUMS: usize = 16 << 10;
        let ([m, n, _], parts) = (self.shape, self.parts(1));
        let (block, run) = if m <= 2 * ROWS {
            let most = (SUMS / V::SIZE / m).min(n.div_ceil(parts));
            let is_compact = self.is_compact::<V>() || n <= V::PANEL;
            ([m, evenly(n, most, V::PANEL)], if is_compact { RUN } else { STREAMS })
        } else {
            let most = (UNIT / 2 / n).clamp(1, m.div_ceil(self.parts(2)));
            ([evenly(m, most, ROWS), n], RUN)
        };
        let is_row = m == 1 && run == STREAMS;
        let kernel = if is_row { row::multiply::<V> } else { sweep::multiply::<V, false> };
        Plan { run, ..Plan::new(kernel, self.shape, self.products, block) }
    }

    fn packed<V: Vector>(&self) -> Plan {
        let ([m, n, k], products) = (self.shape, self.products);
        let run = evenly(k, RUN, 16);
        let room = if self.is_zen { ZEN_CACHED } else { V::CACHED } / V::SIZE;
        let bytes = (m * k + k * n + m * n).saturating_mul(V::SIZE);
        let looks_ahead = !self.is_zen
            && k >= 48
            && bytes >= LEAST_FETCHED / 8
            && bytes.saturating_mul(products) >= LEAST_FETCHED;
        let is_upright = self.a.strides[1] == V::SIZE as isize;
        // Cuts between rows repeat the packing of the right matrix, and cuts between columns that
        // of a transposed left one, which costs twice as much.
        let cuts_columns = if is_upright { m <= 2 * n } else { 2 * m < n };
        // Other kernels share out rows, so cuts between rows leave each thread its own lines.
        let keeps_rows = self.is_zen && is_upright && m >= MANY_ROWS && k * n <= room;
        let cuts_columns = cuts_columns && !keeps_rows;
        let columns = if cuts_columns { self.parts(1) } else { 1 };
        let widest = |most: usize| {
            let blocks = n.div_ceil(most.max(V::PANEL)).next_multiple_of(columns);
            n.div_ceil(blocks).next_multiple_of(V::PANEL)
        };
        let deepest = |most: usize| evenly(k, most.max(run) / run * run, run);
        let kernel = sweep::multiply::<V, true>;
        if m <= FEW_ROWS
            && (cuts_columns || self.parts(1) == 1)
            && n.div_ceil(V::PANEL) >= self.parts(1)
        {
            // With few rows, packing takes much of the time. Small parts let the next one arrive
            // in the cache meanwhile.
            let room = V::CACHED / 2 / V::SIZE;
            let width = widest(room / if self.b.strides[1] == V::SIZE as isize { run } else { k });
            let plan = Plan::new(kernel, self.shape, products, [m, width]);
            return Plan { layer: deepest(room / width), run, looks_ahead, ..plan };
        }
        // A left matrix that needs packing too is packed once for each block of columns.
        let depth = k.min(if is_upright { 4 * RUN } else { RUN });
        let width = widest(room / depth);
        let slab = deepest(room / width);
        let (across, depth) = (n.div_ceil(width), slab.min(k));
        let least = if is_upright { 4 * ROWS } else { pack::BAND };
        let most = (UNIT / (depth + width)).min(m.div_ceil(self.parts(4).div_ceil(across)));
        let height = evenly(m, most.max(least), least);
        let reserve = if across * products > 1 { ROWS_PER_PACKING / height } else { 0 };
        let plan = Plan::new(kernel, self.shape, products, [height, width]);
        Plan { slab, layer: slab, run, reserve, looks_ahead, ..plan }
    }
}

/// Cuts `0..length` into the fewest equal stretches of about `most`, in multiples of `unit`.
fn evenly(length: usize, most: usize, unit: usize) -> usize {
    length.div_ceil(length.div_ceil(most)).next_multiple_of(unit)
}
