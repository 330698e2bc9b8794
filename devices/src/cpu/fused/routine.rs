//! Turns a region's code into calls of row functions, and gives each value a register.

use smallvec::{SmallVec, smallvec};

use crate::cpu::cast::cast_row;
use crate::cpu::elementwise::{binary_cost, unary_cost};
use crate::cpu::memory::{Address, TILE};
use crate::cpu::number::working;
use crate::cpu::reduce::{Fold, NARROW, ROWS_IN_TURN, fold_rows};
use crate::cpu::rows::{self, ByRows, Row};
use crate::region::{Extent, Instruction, Operation, Region};
use crate::{Binary, DType, Element, Optimizer, Reduction, with_element};

/// A position in [`Routine::slots`].
pub type SlotId = usize;

pub struct Routine {
    pub slots: Vec<Slot>,
    /// Steps whose results serve every tile.
    pub setup: Vec<Step>,
    pub steps: Vec<Step>,
    /// The slots that lie in an output, with that output.
    pub stores: Vec<(SlotId, usize)>,
    /// The instructions that load, and those that give totals.
    pub loads: Vec<usize>,
    pub totals: Vec<usize>,
    pub registers: usize,
    pub register_bytes: usize,
    /// The most elements in a tile.
    pub capacity: usize,
    /// Rows that one thread takes in turn.
    pub band: usize,
    /// What an element costs, in elements of cheap arithmetic.
    pub cost: usize,
}

/// A value, as a tile holds it.
#[derive(Clone, Copy)]
pub struct Slot {
    pub dtype: DType,
    pub extent: Extent,
    pub home: Home,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Register(usize),
    Output,
    /// The bits of one number.
    Constant(u64),
}

pub struct Step {
    pub action: Action,
    /// What it reads, then the `writes` slots that it writes.
    pub slots: SmallVec<[SlotId; 4]>,
    pub writes: usize,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Points the slot at the elements of this load, or gathers them in its register.
    Read(usize),
    Map(Row),
    /// The second slot has a number for each row, or one for all.
    MapByRows(ByRows),
    /// Repeats a number for each row, or one for all.
    Spread,
    Fold(Fold),
    Update(Optimizer),
    /// Reduces each tile of a row to one partial result of this total.
    Along(usize, Fold),
    /// Joins each band of rows to one row of partial results. It writes a spare register.
    Down(usize, Row),
}

/// Whether a total reduces the ends of rows, and not whole rows into each other.
pub fn runs_along(total: &Instruction) -> bool {
    let Operation::Reduce { shape, axes, .. } = &total.operation else { return false };
    shape.iter().rposition(|&size| size > 1).is_some_and(|last| axes.contains(last))
}

impl Routine {
    pub fn new(region: &Region) -> Self {
        let (slots, setup, steps, stores, loads, totals) = Default::default();
        let (capacity, band) = tiling(region);
        let [registers, register_bytes, cost] = [0; 3];
        let mut routine = Self {
            slots,
            setup,
            steps,
            stores,
            loads,
            totals,
            registers,
            register_bytes,
            capacity,
            band,
            cost,
        };
        let mut values: Vec<SlotId> = Vec::with_capacity(region.code.len());
        for (index, instruction) in region.code.iter().enumerate() {
            let operands: SmallVec<[_; 6]> =
                instruction.operands.iter().map(|&value| values[value]).collect();
            values.extend(routine.translate(index, instruction, &operands));
        }
        let product = region.code.iter().position(|other| other.operation == Operation::Product);
        let hosted = product.zip(region.head.as_ref().map(|head| head.host));
        for (value, output) in region.results.iter().copied().zip(0..).chain(hosted) {
            if region.code[value].extent != Extent::Total {
                routine.slots[values[value]].home = Home::Output;
                routine.stores.push((values[value], output));
            }
        }
        routine.assign_registers();
        routine
    }

    /// Gives the slots of the values that the instruction defines.
    fn translate(
        &mut self,
        index: usize,
        instruction: &Instruction,
        operands: &[SlotId],
    ) -> SmallVec<[SlotId; 3]> {
        let &Instruction { dtype, extent, .. } = instruction;
        let given = operands.first().map_or(dtype, |&slot| self.slots[slot].dtype);
        let result = |gives_bool, inner| if gives_bool { DType::Bool } else { inner };
        let slot = match instruction.operation {
            Operation::Next => return SmallVec::new(),
            Operation::Update(rule) => return self.update(rule, operands, dtype),
            Operation::Product => self.slot(dtype, extent),
            Operation::Load { .. } => {
                self.loads.push(index);
                self.push(Action::Read(self.loads.len() - 1), &[], dtype, extent)
            }
            Operation::Constant(number) => {
                let (slot, mut bits) = (self.slot(dtype, extent), 0u64);
                let element = Address::new(&raw mut bits);
                // SAFETY: `bits` has room for one element of any type.
                with_element!(dtype, T => unsafe { element.set(0, T::from_scalar(number)) });
                self.slots[slot].home = Home::Constant(bits);
                slot
            }
            Operation::Unary(op) => {
                let inner = if rows::unary(op, given).is_some() { given } else { working(given) };
                let row = rows::unary(op, inner).expect("the operator takes this type");
                self.cost += unary_cost(op, inner) - 1;
                let x = self.cast(operands[0], inner);
                self.map(row, &[x], result(op.gives_bool(), inner), extent)
            }
            Operation::Binary(op) => {
                let inner = if rows::binary(op, given).is_some() { given } else { working(given) };
                self.cost += binary_cost(op) - 1;
                let operands = [0, 1].map(|at| self.cast(operands[at], inner));
                self.binary(op, operands, result(op.gives_bool(), inner), extent)
            }
            Operation::Select => self.map(rows::select(dtype), operands, dtype, extent),
            Operation::Cast => self.map(cast_row(given, dtype), operands, dtype, extent),
            Operation::Fold(reduction) => {
                let x = self.spread(operands[0], Extent::Element);
                self.push(Action::Fold(fold_rows(reduction, dtype)), &[x], dtype, extent)
            }
            Operation::Reduce { reduction, .. } => {
                self.totals.push(index);
                return smallvec![self.total(reduction, runs_along(instruction), operands[0])];
            }
        };
        smallvec![self.cast(slot, dtype)]
    }

    fn slot(&mut self, dtype: DType, extent: Extent) -> SlotId {
        self.slots.push(Slot { dtype, extent, home: Home::Register(0) });
        self.slots.len() - 1
    }

    fn push(&mut self, action: Action, reads: &[SlotId], dtype: DType, extent: Extent) -> SlotId {
        let slot = self.slot(dtype, extent);
        let step = Step { action, slots: reads.iter().copied().chain([slot]).collect(), writes: 1 };
        let repeats_single =
            matches!(action, Action::Spread) && self.slots[reads[0]].extent == Extent::Single;
        if extent == Extent::Single || repeats_single {
            self.setup.push(step);
        } else {
            self.cost += usize::from(extent != Extent::Row && !reads.is_empty());
            self.steps.push(step);
        }
        slot
    }

    fn has_fewer(&self, slot: SlotId, than: Extent) -> bool {
        let own = self.slots[slot].extent;
        own != than && matches!(own, Extent::Single | Extent::Row)
    }

    fn spread(&mut self, slot: SlotId, extent: Extent) -> SlotId {
        if !self.has_fewer(slot, extent) {
            return slot;
        }
        self.push(Action::Spread, &[slot], self.slots[slot].dtype, extent)
    }

    fn cast(&mut self, slot: SlotId, dtype: DType) -> SlotId {
        let Slot { dtype: from, extent, .. } = self.slots[slot];
        let extent = if extent == Extent::Column { Extent::Element } else { extent };
        if from == dtype { slot } else { self.map(cast_row(from, dtype), &[slot], dtype, extent) }
    }

    fn map(&mut self, row: Row, operands: &[SlotId], dtype: DType, extent: Extent) -> SlotId {
        let operands: SmallVec<[_; 3]> = operands.iter().map(|&x| self.spread(x, extent)).collect();
        self.push(Action::Map(row), &operands, dtype, extent)
    }

    fn binary(&mut self, op: Binary, [a, b]: [SlotId; 2], dtype: DType, extent: Extent) -> SlotId {
        let (inner, swapped) = (self.slots[a].dtype, self.has_fewer(a, extent));
        if swapped != self.has_fewer(b, extent)
            && let Some(by_rows) = rows::by_rows(op, inner, swapped)
        {
            let operands = if swapped { [b, a] } else { [a, b] };
            return self.push(Action::MapByRows(by_rows), &operands, dtype, extent);
        }
        let row = rows::binary(op, inner).expect("the operator takes this type");
        self.map(row, &[a, b], dtype, extent)
    }

    fn update(
        &mut self,
        rule: Optimizer,
        operands: &[SlotId],
        dtype: DType,
    ) -> SmallVec<[SlotId; 3]> {
        let (tensors, numbers) = operands.split_at(rule.updated() + 1);
        let mut slots = SmallVec::new();
        for &tensor in tensors {
            let wide = self.cast(tensor, working(dtype));
            slots.push(self.spread(wide, Extent::Element));
        }
        slots.extend(numbers.iter().map(|&number| self.cast(number, DType::Float64)));
        let results: SmallVec<[_; 3]> =
            (0..rule.updated()).map(|_| self.slot(working(dtype), Extent::Element)).collect();
        slots.extend_from_slice(&results);
        self.cost += results.len();
        self.steps.push(Step { action: Action::Update(rule), slots, writes: results.len() });
        results.into_iter().map(|slot| self.cast(slot, dtype)).collect()
    }

    fn total(&mut self, reduction: Reduction, along: bool, x: SlotId) -> SlotId {
        let (dtype, total) = (working(self.slots[x].dtype), self.totals.len() - 1);
        let x = self.cast(x, dtype);
        let x = self.spread(x, Extent::Element);
        let join = rows::binary(reduction.combiner(), dtype).expect("the type is a working one");
        let action = match along {
            true => Action::Along(total, fold_rows(reduction, dtype)),
            false => Action::Down(total, join),
        };
        self.push(action, &[x], dtype, Extent::Total)
    }

    /// Reuses the register that was freed last, so that few are live in the first-level cache.
    fn assign_registers(&mut self) {
        const FOR_EVER: usize = usize::MAX;
        let Self { slots, setup, steps, registers, .. } = self;
        let mut last_use = vec![0; slots.len()];
        for (at, step) in steps.iter().enumerate() {
            step.slots.iter().for_each(|&slot| last_use[slot] = at);
        }
        setup.iter().flat_map(|step| &step.slots).for_each(|&slot| last_use[slot] = FOR_EVER);
        let mut fresh = || std::mem::replace(registers, *registers + 1);
        for (slot, last_use) in slots.iter_mut().zip(&mut last_use) {
            if slot.extent == Extent::Column || *last_use == FOR_EVER {
                *last_use = FOR_EVER;
                if let Home::Register(register) = &mut slot.home {
                    *register = fresh();
                }
            }
        }
        let mut free = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            let written = &step.slots[step.slots.len() - step.writes..];
            let mut release = |slot: SlotId, slots: &[Slot], free: &mut Vec<usize>| {
                if let (Home::Register(register), true) = (slots[slot].home, last_use[slot] == at) {
                    last_use[slot] = FOR_EVER;
                    free.push(register);
                }
            };
            // A row function may write exactly where it reads.
            let Slot { dtype, extent, .. } = slots[written[0]];
            for &slot in &step.slots[..step.slots.len() - step.writes] {
                let is_alike =
                    (slots[slot].dtype.size(), slots[slot].extent) == (dtype.size(), extent);
                if is_alike && matches!(step.action, Action::Map(_) | Action::MapByRows(_)) {
                    release(slot, slots, &mut free);
                }
            }
            for &slot in written.iter().filter(|_| extent != Extent::Column) {
                if let Home::Register(register) = &mut slots[slot].home {
                    *register = free.pop().unwrap_or_else(&mut fresh);
                }
            }
            step.slots.iter().for_each(|&slot| release(slot, slots, &mut free));
        }
        let is_wide = |slot: &&Slot| slot.extent != Extent::Single;
        let widest = slots.iter().filter(is_wide).map(|slot| slot.dtype.size()).max();
        // The odd cache line keeps registers from competing for the same sets of the cache.
        self.register_bytes = (self.capacity * widest.unwrap_or(1)).next_multiple_of(64) + 64;
    }
}

/// The most elements in a tile, and the rows in a band. Both follow the reduction kernel's runs,
/// so that a fused sum is added in the same order as a lone one.
fn tiling(Region { rows, length, code, .. }: &Region) -> (usize, usize) {
    let folds = code.iter().any(|other| matches!(other.operation, Operation::Fold(_)));
    let sums_rows = code.iter().any(|other| other.extent == Extent::Total && !runs_along(other));
    let together = match TILE / length {
        // Whole vectors leave no elements to be done one by one.
        many @ 16.. if !sums_rows => many / 16 * 16,
        few => few.max(1),
    };
    let width = if folds { *length } else { TILE.min(*length) };
    let band = if sums_rows && *length > NARROW { ROWS_IN_TURN } else { together };
    (together.min(*rows) * width, band)
}
