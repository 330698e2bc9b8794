//! Cuts a batch of products into tasks, and takes a thread through its own.
//!
//! A task is a block of one output, or several whole outputs. Blocks are numbered down the columns,
//! so that a thread's next task mostly needs the part of the right matrix that it has packed.

use std::ops::Range;

use crate::{Matrix, chunks};

/// Fewer multiply-adds than this are not worth a second thread.
pub(crate) const LEAST_SHARED: usize = 1 << 19;
/// Over how many blocks the next part of the right matrix is asked for.
const NOTICE: usize = 4;

/// Overwrites the block's third matrix with the product of the first two, or adds that to it.
///
/// # Safety
/// Each matrix must lie inside an allocation, and nothing else may touch the third's elements.
type Kernel = unsafe fn(&Plan, &Block, &mut Room);

pub struct Plan {
    pub(crate) kernel: Kernel,
    pub(crate) products: usize,
    /// `[m, n, k]`.
    pub(crate) shape: [usize; 3],
    pub(crate) height: usize,
    pub(crate) width: usize,
    /// How many terms of each sum one pass, one block and one sweep of registers add. Each is a
    /// multiple of the next, or else all the terms. Only `run` can change a result.
    pub(crate) slab: usize,
    pub(crate) layer: usize,
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "the library has its own"))]
    pub(crate) run: usize,
    /// How many blocks make a task.
    pub(crate) together: usize,
    /// How many tasks take as long as packing for the first of them.
    pub(crate) reserve: usize,
    pub(crate) looks_ahead: bool,
    /// Whether a tile takes its output's cache lines from other cores while it multiplies.
    #[cfg(target_arch = "x86_64")]
    pub(crate) claims_output: bool,
}

/// The products that a plan was made for.
pub trait Batch {
    /// The inputs and the output of one. It may have fewer terms than the plan, but has some.
    fn matrices(&self, product: usize) -> [Matrix; 3];

    /// How far from an output, in bytes, lie the arrays of its layout that `finish` touches too.
    fn companions(&self) -> &[isize];

    /// Hears of each block of an output once that is final, on the thread that has it cached.
    fn finish(&self, product: usize, rows: Range<usize>, columns: Range<usize>);
}

pub struct Block<'a> {
    pub matrices: [Matrix; 3],
    /// Whether the output holds the sums of earlier terms. Never in a plan `of_blocks`.
    pub adds: bool,
    /// As the batch's, if the block is about to be finished.
    pub companions: &'a [isize],
    /// What this thread is likely to need next, the most urgent first.
    pub upcoming: [Option<Matrix>; 3],
}

/// What a thread keeps from one block to the next.
#[derive(Default)]
pub struct Room {
    #[cfg(target_arch = "x86_64")]
    pub(crate) packed: crate::x86::Packed,
}

#[derive(Clone, Copy)]
struct Place {
    product: usize,
    row: usize,
    column: usize,
}

impl Plan {
    /// For a kernel whose sums may depend on a block's shape, which so follows from `shape` alone.
    ///
    /// Blocks are halved while the halves are worth a task. Each cut makes the kernel read the other
    /// input once more, so the more blocks there are, the larger each must be.
    pub fn of_blocks(kernel: Kernel, shape: [usize; 3], products: usize) -> Self {
        /// The library packs a strip of columns once for all rows. This many stay in the cache.
        const STRIP: usize = 192;
        let ([mut m, mut n, k], mut blocks) = (shape, products);
        if m >= 256 && k >= 256 && n > 2 * STRIP {
            // Rows are cut too, so that the narrow last strip leaves two threads equal shares.
            blocks *= 2 * n.div_ceil(STRIP);
            (m, n) = (m.div_ceil(2).next_multiple_of(4), STRIP);
        }
        while blocks < 256 && (m * n).saturating_mul(k) >= LEAST_SHARED * blocks.pow(3).min(256) {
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
        Self::new(kernel, shape, products, [m, n])
    }

    /// With all terms in one run.
    pub(crate) fn new(
        kernel: Kernel,
        shape @ [m, n, k]: [usize; 3],
        products: usize,
        [height, width]: [usize; 2],
    ) -> Self {
        let is_whole = height >= m && width >= n;
        let together = if is_whole { LEAST_SHARED / 2 / cost(shape) } else { 1 };
        Self {
            kernel,
            products,
            shape,
            height,
            width,
            slab: k,
            layer: k,
            run: k,
            together: together.max(1),
            reserve: 0,
            looks_ahead: false,
            #[cfg(target_arch = "x86_64")]
            claims_output: false,
        }
    }

    /// The terms of each pass. All tasks of one must be done before the next starts.
    pub fn passes(&self) -> impl Iterator<Item = Range<usize>> {
        chunks(0..self.shape[2], self.slab)
    }

    pub fn tasks(&self) -> usize {
        let [m, n, _] = self.shape;
        (self.products * m.div_ceil(self.height) * n.div_ceil(self.width)).div_ceil(self.together)
    }

    /// A thread that has no more tasks than this left finishes sooner without help.
    pub fn reserve(&self) -> usize {
        self.reserve
    }

    /// Does these tasks of the pass over `terms`.
    ///
    /// # Safety
    /// The batch's matrices must be as the plan was told, and lie inside allocations. The outputs
    /// must have contiguous rows, and nothing else may touch the blocks of these tasks.
    pub unsafe fn work(
        &self,
        terms: Range<usize>,
        tasks: &mut dyn Iterator<Item = usize>,
        batch: &dyn Batch,
    ) {
        let [m, n, k] = self.shape;
        let (down, across) = (m.div_ceil(self.height), n.div_ceil(self.width));
        let mut room = Room::default();
        for first in tasks.map(|task| task * self.together) {
            let (product, row) = (first / (down * across), first % down * self.height);
            let mut place =
                Some(Place { product, row, column: first / down % across * self.width });
            for _ in 0..self.together {
                let Some(own) = place else { break };
                place = self.after(own);
                let whole = batch.matrices(own.product);
                let end = terms.end.min(whole[0].shape[1]);
                for layer in chunks(terms.start..end, self.layer) {
                    let upcoming = if !self.looks_ahead {
                        [None; 3]
                    } else if layer.end < end {
                        let [a, b, _] = self.cut(whole, own, layer.end);
                        [Some(b), Some(a).filter(|_| own.column == 0), None]
                    } else {
                        self.upcoming(own, terms.start, batch)
                    };
                    let matrices = self.cut(whole, own, layer.start);
                    let companions = if layer.end == k { batch.companions() } else { &[] };
                    let block = Block { matrices, adds: layer.start > 0, companions, upcoming };
                    // SAFETY: the caller's promise, of which the block is a part.
                    unsafe { (self.kernel)(self, &block, &mut room) };
                }
                if terms.end == k {
                    let [rows, columns] = self.extent(own);
                    batch.finish(own.product, rows, columns);
                }
            }
        }
    }

    #[inline(always)]
    fn after(&self, Place { product, row, column }: Place) -> Option<Place> {
        if row + self.height < self.shape[0] {
            Some(Place { product, row: row + self.height, column })
        } else if column + self.width < self.shape[1] {
            Some(Place { product, row: 0, column: column + self.width })
        } else {
            (product + 1 < self.products).then_some(Place {
                product: product + 1,
                row: 0,
                column: 0,
            })
        }
    }

    #[inline(always)]
    fn extent(&self, Place { row, column, .. }: Place) -> [Range<usize>; 2] {
        let [m, n, _] = self.shape;
        [row..m.min(row + self.height), column..n.min(column + self.width)]
    }

    /// The parts of a product's matrices for the layer that starts at `term`.
    #[inline(always)]
    fn cut(&self, [a, b, out]: [Matrix; 3], place: Place, term: usize) -> [Matrix; 3] {
        let ([rows, columns], terms) =
            (self.extent(place), term..a.shape[1].min(term + self.layer));
        [
            a.part(rows.clone(), terms.clone()),
            b.part(terms, columns.clone()),
            out.part(rows, columns),
        ]
    }

    /// The next block's left matrix and output, and a share of the next right matrix.
    fn upcoming(&self, own: Place, term: usize, batch: &dyn Batch) -> [Option<Matrix>; 3] {
        let parts = |place: Place| self.cut(batch.matrices(place.product), place, term);
        let Some([a, _, out]) = self.after(own).map(parts) else { return [None; 3] };
        let [down, left] = [0, own.row].map(|row| (self.shape[0] - row).div_ceil(self.height));
        let shares = down.min(NOTICE);
        let next = self.after(Place { row: self.shape[0], ..own }).filter(|_| left <= shares);
        let b = next.map(|place| {
            let [_, b, _] = parts(place);
            let b = if b.strides[0].abs() < b.strides[1].abs() { b.transposed() } else { b };
            let end = |left: usize| b.shape[0] * (shares - left) / shares;
            b.part(end(left)..end(left - 1), 0..b.shape[1])
        });
        if down > 1 {
            return [Some(a), Some(out), b];
        }
        // Every block of columns has the same left matrix.
        [b, Some(out), next.filter(|place| place.column == 0).map(|_| a)]
    }
}

/// About how many multiply-adds of a large product take as long as this one.
pub(crate) fn cost([m, n, k]: [usize; 3]) -> usize {
    (m.max(8) * n.max(8)).saturating_mul(k.max(16))
}
