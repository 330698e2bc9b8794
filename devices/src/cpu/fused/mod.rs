//! Runs a fused region: all of its code on one tile, and then on the next.
//!
//! The arithmetic is that of the row functions which the lone kernels use.

mod frame;
mod routine;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use frame::Frame;
pub use routine::Routine;
use routine::runs_along;
use smallvec::SmallVec;

use super::memory::{Address, TILE, scratch};
use super::number::working;
use super::source::Source;
use super::{images, matmul, reduce, split};
use crate::region::{Extent, Head, Instruction, Operation, Region};
use crate::{Array, Axes, DType, Geometry, Kernel, Machine, Operand, Result, Shape};

/// A table with fewer elements is likely to be in the second-level cache.
const LEAST_STREAMED: usize = 1 << 17;

/// Stretches of an output, counted in elements, that start `pitch` apart.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    pub stretches: usize,
    pub length: usize,
    pub pitch: usize,
}

pub type Epilogue<'a> = Option<Sequel<'a>>;

#[derive(Clone, Copy)]
pub struct Sequel<'a> {
    /// What a kernel calls on each block of its output once that is final, or else on none.
    pub run: &'a (dyn Fn(Block) + Sync),
    /// How far from that output, in bytes, lie the arrays of its layout that `run` touches too.
    pub companions: &'a [isize],
}

/// Invariant: the readers, outputs and partial results have the sizes that the region states.
struct Job<'a> {
    machine: &'a Machine,
    region: &'a Region,
    routine: &'a Routine,
    readers: &'a [Reader],
    outputs: &'a [Operand<'a>],
    partials: &'a [Address],
    /// The contiguous operands, if they are too large for the cache and are swept in order.
    streams: &'a [(Address, DType)],
}

enum Reader {
    Direct(Address),
    Strided(Source),
}

pub fn run(
    machine: &Machine,
    region: &Region,
    inputs: &[Operand],
    outputs: &[Operand],
) -> Result<()> {
    let routine = region.for_cpu.0.get_or_init(|| Routine::new(region));
    let count = |extent| match extent {
        Extent::Single => 1,
        Extent::Row => region.rows,
        _ => region.rows * region.length,
    };
    for &(slot, output) in &routine.stores {
        let (slot, out) = (routine.slots[slot], &outputs[output]);
        assert!(out.count() == count(slot.extent) && out.dtype() == slot.dtype, "an output fits");
    }
    let mut readers = SmallVec::<[Reader; 8]>::new();
    for &load in &routine.loads {
        let Instruction { operation, dtype, extent, .. } = &region.code[load];
        let Operation::Load { input, shape } = operation else { unreachable!("it is a load") };
        let x = &inputs[*input];
        assert_eq!(x.dtype(), *dtype);
        readers.push(match x.count() == count(*extent) && x.is_contiguous() {
            true => Reader::Direct(Address::of(x)),
            false => Reader::Strided(Source::new(machine, x, shape, *dtype)?),
        });
    }
    let mut totals = SmallVec::<[Total; 2]>::new();
    for &value in &routine.totals {
        totals.push(Total::new(machine, region, routine, value, outputs)?);
    }
    let partials: SmallVec<[Address; 2]> = totals.iter().map(Total::partials).collect();
    let mut streams = SmallVec::<[(Address, DType); 8]>::new();
    if count(Extent::Element) >= LEAST_STREAMED && region.head.is_none() {
        let is_stream = |x: &&Operand| x.count() == count(Extent::Element) && x.is_contiguous();
        streams.extend(
            inputs.iter().chain(outputs).filter(is_stream).map(|x| (Address::of(x), x.dtype())),
        );
    }
    let (readers, partials, streams) = (&readers[..], &partials[..], &streams[..]);
    let job = Job { machine, region, routine, readers, outputs, partials, streams };
    match &region.head {
        Some(head) => job.follow(head, inputs)?,
        None => job.sweep(),
    }
    totals.iter().try_for_each(|total| total.finish(machine))
}

impl Job<'_> {
    /// Covers the table in strips of bands, whose shapes do not depend on the threads.
    fn sweep(&self) {
        let (&Region { rows, length, .. }, routine) = (self.region, self.routine);
        if rows * length <= routine.capacity {
            // SAFETY: the table is one tile.
            return Frame::with(self, |frame| unsafe { frame.cover(0..rows * length) });
        }
        let (band, width) = (routine.band, length.min(routine.capacity));
        let strips = length.div_ceil(width);
        let cost = (band.min(rows) * length / strips).saturating_mul(routine.cost.max(1));
        split(self.machine, rows.div_ceil(band) * strips, cost, &|tasks| {
            // SAFETY: each strip of each band lies in the table, and belongs to one task.
            Frame::with(self, |frame| unsafe {
                for (top, left) in tasks.map(|task| (task / strips * band, task % strips * width)) {
                    let (bottom, right) = (rows.min(top + band), length.min(left + width));
                    if strips == 1 {
                        frame.cover(top * length..bottom * length);
                    } else {
                        (top..bottom)
                            .for_each(|y| frame.cover(y * length + left..y * length + right));
                    }
                }
            });
        });
    }

    /// Runs the head, and the code on each of its blocks while that is in the cache.
    fn follow(&self, head: &Head, inputs: &[Operand]) -> Result<()> {
        assert!(self.partials.is_empty(), "a region with a head does not reduce");
        let (inputs, others) = inputs.split_at(head.inputs);
        let is_covered = AtomicBool::new(false);
        let epilogue = |Block { start, stretches, length, pitch }| {
            is_covered.store(true, Relaxed);
            let isa = self.machine.isa.in_stretches(length, pitch, self.outputs[head.host].dtype());
            let (stretches, length) =
                if length == pitch { (1, stretches * length) } else { (stretches, length) };
            // SAFETY: the block lies in the head's output, which is the table, and is this thread's.
            Frame::with(self, |frame| unsafe {
                frame.isa = isa;
                let starts = (0..stretches).map(|stretch| start + stretch * pitch);
                starts.for_each(|start| frame.cover(start..start + length));
            });
        };
        let host = &self.outputs[head.host];
        let shaped =
            Geometry { offset: host.geometry().offset, ..Geometry::contiguous(&head.shape) };
        let (machine, out) = (self.machine, &host.view(&shaped));
        let is_alike = |x: &&Operand| {
            (x.count(), x.dtype()) == (out.count(), out.dtype()) && x.is_contiguous()
        };
        let distance = |x: &Operand| x.address().addr().wrapping_sub(out.address().addr()) as isize;
        let others = others.iter().chain(self.outputs).filter(is_alike).map(distance);
        let companions: SmallVec<[isize; 4]> = others.filter(|&distance| distance != 0).collect();
        let epilogue = Sequel { run: &epilogue, companions: &companions };
        let epilogue = (working(out.dtype()) == out.dtype()).then_some(epilogue);
        match (&head.kernel, inputs) {
            (&Kernel::MatMul { transpose_a, transpose_b }, [a, b, bias @ ..]) => {
                let transposed = [transpose_a, transpose_b];
                matmul::matmul(machine, [a, b], transposed, bias.first(), out, epilogue)?;
            }
            (Kernel::Convolve { sliding, groups, gives }, [a, b]) => {
                images::convolve(machine, sliding, *groups, *gives, [a, b], out, epilogue)?;
            }
            (other, _) => panic!("{other:?} cannot be the head of a region"),
        }
        if !is_covered.into_inner() {
            self.sweep();
        }
        Ok(())
    }
}

/// A reduction whose first pass is the region's, and whose other passes are its own kernel's.
struct Total<'a> {
    operation: &'a Operation,
    out: &'a Operand<'a>,
    /// The partial results and their axes to reduce, unless the first pass is all that it takes.
    rest: Option<(Array, Axes)>,
}

impl<'a> Total<'a> {
    fn new(
        machine: &Machine,
        region: &'a Region,
        routine: &Routine,
        value: usize,
        outputs: &'a [Operand<'a>],
    ) -> Result<Self> {
        let instruction @ Instruction { operation, .. } = &region.code[value];
        let Operation::Reduce { shape, axes, divisor, .. } = operation else { unreachable!() };
        let output = region.results.iter().position(|&result| result == value);
        let out = &outputs[output.expect("a total is a result")];
        let (shape, axes): (Shape, Axes) = if runs_along(instruction) {
            let kept = |axis: &usize| shape[*axis] > 1 && !axes.contains(*axis);
            let outer = (0..shape.len()).rfind(kept).map_or(0, |axis| axis + 1);
            let sizes = shape[..outer].iter().copied().chain([region.length.div_ceil(TILE)]);
            (sizes.collect(), axes.iter().filter(|&axis| axis < outer).chain([outer]).collect())
        } else {
            (Shape::from_slice(&[region.rows.div_ceil(routine.band), region.length]), Axes::one(0))
        };
        let dtype = working(out.dtype());
        let is_done = out.count() == shape.iter().product() && out.dtype() == dtype;
        let rest = match is_done && divisor.is_none() {
            true => None,
            false => Some((scratch(machine, &shape, dtype, out)?, axes)),
        };
        Ok(Self { operation, out, rest })
    }

    fn partials(&self) -> Address {
        Address::of(&self.rest.as_ref().map_or(*self.out, |(partials, _)| partials.operand()))
    }

    fn finish(&self, machine: &Machine) -> Result<()> {
        let (Some((partials, axes)), &Operation::Reduce { reduction, divisor, .. }) =
            (&self.rest, self.operation)
        else {
            return Ok(());
        };
        match divisor {
            Some(divisor) => reduce::mean(machine, *axes, divisor, &partials.operand(), self.out),
            None => reduce::reduce(machine, reduction, *axes, &partials.operand(), self.out),
        }
    }
}
