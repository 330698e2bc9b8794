//! One thread's registers, and the steps that it takes on each tile.

use std::mem::MaybeUninit;
use std::ops::Range;

use smallvec::SmallVec;

use super::routine::{Action, Home, Slot, Step};
use super::{Job, Reader};
use crate::cpu::memory::{Address, TILE};
use crate::cpu::plane::copy_plane;
use crate::cpu::reduce::{Fold, NARROW, join_halves};
use crate::cpu::rows::Row;
use crate::cpu::walk::{self, Plane};
use crate::cpu::{Isa, chunks, optimizer};
use crate::region::{Extent, Region};

/// Registers up to this many cache lines in all live on the stack.
const STACK_LINES: usize = 512;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Whole rows, or a part of one.
#[derive(Clone, Copy)]
struct Tile {
    row: usize,
    column: usize,
    rows: usize,
    width: usize,
}

pub struct Frame<'a> {
    job: &'a Job<'a>,
    pub isa: Isa,
    registers: Address,
    /// Where each slot's elements are for the present tile.
    at: &'a mut [Address],
    /// For each load, whether its register holds the rows that every tile repeats.
    is_filled: &'a mut [bool],
}

impl Frame<'_> {
    /// Calls `work` with a frame that has done its setup.
    #[inline]
    pub fn with(job: &Job, work: impl FnOnce(&mut Frame)) {
        let routine = job.routine;
        let lines = routine.registers * routine.register_bytes / size_of::<Line>();
        let mut stack = MaybeUninit::<[Line; STACK_LINES]>::uninit();
        let mut heap = Vec::<Line>::with_capacity(if lines > STACK_LINES { lines } else { 0 });
        let first = if lines > STACK_LINES { heap.as_mut_ptr() } else { stack.as_mut_ptr().cast() };
        let registers = Address::new(first);
        let mut at = SmallVec::<[Address; 64]>::new();
        at.extend(routine.slots.iter().map(|slot| match &slot.home {
            Home::Register(register) => registers.skip_bytes(register * routine.register_bytes),
            Home::Constant(bits) => Address::new(std::ptr::from_ref(bits).cast_mut()),
            Home::Output => Address::NULL,
        }));
        let mut is_filled = SmallVec::<[bool; 32]>::new();
        is_filled.resize(routine.loads.len(), false);
        let mut frame =
            Frame { job, isa: job.machine.isa, registers, at: &mut at, is_filled: &mut is_filled };
        let whole = Tile { row: 0, column: 0, rows: 1, width: routine.capacity };
        // SAFETY: the setup reads single numbers, and writes a register's worth at most.
        routine.setup.iter().for_each(|step| unsafe { frame.take(step, whole) });
        work(&mut frame);
    }

    /// Runs the routine on these elements of the table.
    ///
    /// # Safety
    /// The range must lie in the table, and be no other thread's. If the region reduces, the range
    /// must be a band's rows or a strip of one of them, and a band's rows must come in order.
    pub unsafe fn cover(&mut self, range: Range<usize>) {
        let Job { region: &Region { length, .. }, routine, outputs, .. } = *self.job;
        let (mut row, mut column) = match range.start {
            start if start < length => (0, start),
            start => (start / length, start % length),
        };
        let mut left = range.len();
        while left > 0 {
            let room = left.min(routine.capacity);
            let rows = if column == 0 && room >= 2 * length { room / length } else { 1 };
            let tile = Tile { row, column, rows, width: room.min(length - column) };
            for &(slot, output) in &routine.stores {
                let Slot { dtype, extent, .. } = routine.slots[slot];
                let start = if extent == Extent::Row { row } else { row * length + column };
                self.at[slot] = Address::of(&outputs[output]).skip(start, dtype);
            }
            let count = rows * tile.width;
            let mut ahead =
                chunks(count..2 * count, routine.capacity / routine.steps.len().max(1) + 1);
            for step in &routine.steps {
                // SAFETY: the tile fits in a register, and is this thread's in every output.
                unsafe { self.take(step, tile) };
                if let Some(ahead) = ahead.next().filter(|_| !self.job.streams.is_empty()) {
                    self.prefetch(row * length + column + ahead.start, ahead.len());
                }
            }
            left -= count;
            column += tile.width;
            if column == length {
                (row, column) = (row + rows, 0);
            }
        }
    }

    /// Asks for a share of the next tile, so that memory is busy while this one is computed.
    #[inline(always)]
    fn prefetch(&self, start: usize, count: usize) {
        for &(first, dtype) in self.job.streams {
            let first = first.skip(start, dtype);
            (0..count * dtype.size())
                .step_by(size_of::<Line>())
                .for_each(|at| first.skip_bytes(at).prefetch());
        }
    }

    /// # Safety
    /// The slots that the step reads must hold the tile's values.
    #[inline(always)]
    unsafe fn take(&mut self, step: &Step, tile: Tile) {
        let (isa, slots, ids) = (self.isa, &self.job.routine.slots, &step.slots[..]);
        let (written, at) = (ids[ids.len() - 1], |index: usize| self.at[ids[index]]);
        let count = match slots[written].extent {
            Extent::Single => 1,
            Extent::Row => tile.rows,
            _ => tile.rows * tile.width,
        };
        // The rows over which the numbers of a smaller operand are repeated.
        let repeats = |operand: usize| match slots[ids[operand]].extent {
            Extent::Single => [1, count],
            _ => [tile.rows, tile.width],
        };
        // SAFETY: each function was chosen for the types of its slots, which hold `count` elements
        // or a number for each row, as their extents say.
        unsafe {
            match step.action {
                Action::Read(load) => {
                    self.at[written] = self.read(load, slots[written], tile, count)
                }
                Action::Map(row) => {
                    let addresses = [0, 1, 2, 3].map(|index| at(index.min(ids.len() - 1)));
                    row(isa, &addresses[..ids.len()], count);
                }
                Action::MapByRows(by_rows) => {
                    let [rows, width] = repeats(1);
                    by_rows(isa, [at(0), at(1), at(2)], rows, width);
                }
                Action::Spread => {
                    let [rows, width] = match slots[ids[0]].extent {
                        Extent::Single => [1, tile.width],
                        _ => [tile.rows, tile.width],
                    };
                    let plane = Plane {
                        offsets: [0; 2],
                        rows: walk::Step { size: rows, strides: [1, width as isize] },
                        columns: walk::Step { size: width, strides: [0, 1] },
                    };
                    copy_plane(isa, slots[written].dtype, [at(0), at(1)], plane);
                }
                Action::Fold(fold) if tile.width <= TILE => {
                    fold(isa, [at(0), at(1)], tile.rows, tile.width);
                }
                Action::Fold(fold) => {
                    let mut parts = [0u64; Region::LONGEST_FOLD / TILE];
                    let parts = Address::new(parts.as_mut_ptr());
                    self.fold_runs(fold, slots[written], [at(0), parts], tile);
                    fold(isa, [parts, at(1)], 1, tile.width.div_ceil(TILE));
                }
                Action::Update(rule) => {
                    let addresses: SmallVec<[Address; 9]> = (0..ids.len()).map(at).collect();
                    optimizer::update_tile(isa, rule, slots[written].dtype, &addresses, count);
                }
                Action::Along(total, fold) => {
                    let run = tile.row * self.job.region.length.div_ceil(TILE) + tile.column / TILE;
                    let parts = self.job.partials[total].skip(run, slots[written].dtype);
                    self.fold_runs(fold, slots[written], [at(0), parts], tile);
                }
                Action::Down(total, join) => {
                    self.join_rows(join, slots[written], [at(0), at(1)], total, tile);
                }
            }
        }
    }

    /// # Safety
    /// The tile must lie in the table.
    #[inline(always)]
    unsafe fn read(&mut self, load: usize, slot: Slot, tile: Tile, count: usize) -> Address {
        let Job { region, routine, readers, .. } = self.job;
        let start = match slot.extent {
            Extent::Row => tile.row,
            Extent::Column => tile.column,
            _ => tile.row * region.length + tile.column,
        };
        let (source, register) = match (&readers[load], slot.home) {
            (Reader::Direct(first), _) => return first.skip(start, slot.dtype),
            (Reader::Strided(source), Home::Register(register)) => (source, register),
            _ => unreachable!("a load is no result"),
        };
        let register = self.registers.skip_bytes(register * routine.register_bytes);
        // SAFETY: a register has room for any tile.
        unsafe {
            if slot.extent != Extent::Column || tile.rows == 1 {
                self.is_filled[load] = false;
                return source.fetch(start..start + count, register);
            }
            if !std::mem::replace(&mut self.is_filled[load], true) {
                source.copy_to(0..routine.capacity, register);
            }
        }
        register
    }

    /// Reduces each short row, or each run of a long one, to one of `parts`.
    ///
    /// # Safety
    /// `x` must hold the tile, and `parts` have room.
    unsafe fn fold_runs(&self, fold: Fold, slot: Slot, [x, parts]: [Address; 2], tile: Tile) {
        for (index, run) in chunks(0..tile.width, TILE).enumerate() {
            let addresses = [x.skip(run.start, slot.dtype), parts.skip(index, slot.dtype)];
            // SAFETY: the caller's promise. A tile with several runs has one row.
            unsafe { fold(self.job.machine.isa, addresses, tile.rows, run.len()) };
        }
    }

    /// # Safety
    /// `x` must hold the tile, `spare` be another register, and the band be this thread's.
    unsafe fn join_rows(
        &self,
        join: Row,
        Slot { dtype, .. }: Slot,
        [x, spare]: [Address; 2],
        total: usize,
        Tile { row, column, rows, width }: Tile,
    ) {
        let Job { machine, region, routine, partials, .. } = self.job;
        let sums = partials[total].skip(row / routine.band * region.length + column, dtype);
        let start = |x: Address| {
            // SAFETY: both hold a row of the tile.
            unsafe { sums.cast::<u8>().copy_from(x.cast(), width * dtype.size()) }
        };
        if region.length <= NARROW {
            // SAFETY: the caller's promise. Such a tile is a whole band.
            return start(unsafe {
                join_halves(machine.isa, join, dtype, [x, spare], rows, width)
            });
        }
        let opens_band = row % routine.band == 0;
        if opens_band {
            start(x);
        }
        for next in usize::from(opens_band)..rows {
            // SAFETY: the caller's promise.
            unsafe { join(machine.isa, &[sums, x.skip(next * width, dtype), sums], width) };
        }
    }
}
