//! Writes the code of a group.

use std::sync::Arc;

use devices::region::{Extent, Head, Instruction, Operation, Region};
use devices::{Axes, Binary, DType, Reduction, Scalar, Shape, TensorType, Unary};
use smallvec::SmallVec;

use super::group::Group;
use super::role::{Role, period, run_length, widened};
use super::{Fusion, Listing, Part};
use crate::{Form, Fused, Op, Operator};

struct Assembler<'a> {
    listing: &'a Listing<'a>,
    group: &'a Group,
    length: usize,
    code: Vec<Instruction>,
    inputs: SmallVec<[usize; 3]>,
    /// How many of the inputs are the head's.
    head_inputs: usize,
    /// The values that the members make, each with its instruction.
    made: Vec<(usize, usize)>,
}

/// The kernel that makes those of the group's values that are needed outside it.
pub fn assemble(listing: &Listing, group: &Group, is_needed: &[bool]) -> Fusion {
    let parts: Vec<usize> =
        group.members.iter().copied().filter(|&part| !listing.is_reshape(part)).collect();
    let kernels = || parts.iter().map(|&part| &listing.parts[part]);
    let product = kernels().find(|part| matches!(part.op, Op::MatMul(_) | Op::Convolution(_)));
    let inputs: SmallVec<_> = product.map_or(&[][..], |part| part.inputs).into();
    let length = group.length.or_else(|| natural_length(listing, kernels())).unwrap_or(group.count);
    let (code, made) = Default::default();
    let mut assembler =
        Assembler { listing, group, length, code, head_inputs: inputs.len(), inputs, made };
    group.members.iter().for_each(|&member| assembler.add(&listing.parts[member]));
    let all_outputs = kernels().flat_map(|part| part.outputs.iter().copied());
    let is_total = |at: usize| assembler.code[at].extent == Extent::Total;
    let is_output =
        |&value: &usize| is_needed[value] || assembler.find(value).is_some_and(is_total);
    let mut outputs: SmallVec<_> = all_outputs.filter(is_output).collect();
    let head = product.map(|product| assembler.head(product, &mut outputs));
    let results = outputs.iter().filter_map(|&value| assembler.find(value)).collect();
    let Assembler { code, inputs, .. } = assembler;
    let region = Arc::new(Region::new([group.count / length, length], head, code, results));
    let types = outputs.iter().map(|&value| listing.types[value].clone()).collect();
    Fusion { op: Fused { region, types }, parts, inputs, outputs }
}

/// A length of row along which the first broadcast input is constant, or after which it repeats.
fn natural_length<'a>(
    listing: &Listing,
    parts: impl Iterator<Item = &'a Part<'a>>,
) -> Option<usize> {
    let maps = parts.filter(|part| Role::of(listing, part) == Some(Role::Map));
    let mut pairs = maps.flat_map(|part| part.inputs.iter().map(|&x| [x, part.outputs[0]]));
    pairs.find_map(|pair| {
        let [x, y] = pair.map(|value| &listing.types[value]);
        let (run, period) = (run_length(&x.shape, &y.shape), period(&x.shape, &y.shape));
        (x.count() > 1 && x.count() < y.count()).then_some(if run > 1 { run } else { period })
    })
}

impl Assembler<'_> {
    fn find(&self, value: usize) -> Option<usize> {
        self.made.iter().rfind(|(made, _)| *made == value).map(|&(_, instruction)| instruction)
    }

    fn push(
        &mut self,
        operation: Operation,
        operands: &[usize],
        dtype: DType,
        extent: Extent,
    ) -> usize {
        self.code.push(Instruction { operation, operands: operands.into(), dtype, extent });
        self.code.len() - 1
    }

    /// A load or a constant, which the code has once.
    fn leaf(&mut self, operation: Operation, dtype: DType, extent: Extent) -> usize {
        let is_same = |other: &Instruction| {
            (other.dtype, other.extent) == (dtype, extent) && other.operation == operation
        };
        let earlier = self.code.iter().position(is_same);
        earlier.unwrap_or_else(|| self.push(operation, &[], dtype, extent))
    }

    /// `value` as an operand of something that has `shape`.
    fn operand(&mut self, value: usize, shape: &[usize]) -> usize {
        if let Some(instruction) = self.find(value) {
            return instruction;
        }
        let x = &self.listing.types[value];
        if let Some(number) = self.listing.constant(value) {
            return self.leaf(Operation::Constant(number), x.dtype, Extent::Single);
        }
        let known = self.inputs[self.head_inputs..].iter().position(|&other| other == value);
        let input = known.map_or(self.inputs.len(), |at| self.head_inputs + at);
        self.inputs.extend(known.is_none().then_some(value));
        let (shape, extent) = self.reading(x, shape);
        self.leaf(Operation::Load { input, shape }, x.dtype, extent)
    }

    /// The fewest numbers that stand for `x` broadcast to `shape`, as a shape and an extent.
    fn reading(&self, x: &TensorType, shape: &[usize]) -> (Shape, Extent) {
        let (count, length) = (self.group.count, self.length);
        let inner = |axis: usize| shape[axis..].iter().product::<usize>();
        let row_axis = (0..shape.len()).find(|&axis| inner(axis) == length);
        match row_axis {
            _ if x.count() == count => (x.shape.clone(), Extent::Element),
            _ if x.count() == 1 => (x.shape.clone(), Extent::Single),
            _ if inner(0) < count => (shape.into(), Extent::Row),
            Some(axis) if run_length(&x.shape, shape).is_multiple_of(length) => {
                let mut rows = Shape::from_slice(shape);
                rows[axis..].fill(1);
                (rows, Extent::Row)
            }
            _ if length.is_multiple_of(period(&x.shape, shape)) => (shape.into(), Extent::Column),
            _ => (shape.into(), Extent::Element),
        }
    }

    fn add(&mut self, part: &Part) {
        let types = self.listing.types;
        let (x, y) = (&types[part.inputs[0]], &types[part.outputs[0]]);
        let instruction = match part.op {
            Op::Reshape(_) => self.find(part.inputs[0]).expect("it reshapes a value of the group"),
            Op::MatMul(_) | Op::Convolution(_) => {
                self.push(Operation::Product, &[], y.dtype, Extent::Element)
            }
            &Op::Unary(op) => self.map(Operation::Unary(op), part),
            &Op::Binary(op) => self.map(Operation::Binary(op), part),
            Op::Select(_) => self.map(Operation::Select, part),
            Op::Cast(_) => self.map(Operation::Cast, part),
            &Op::Optimizer(rule) => self.map(Operation::Update(rule), part),
            Op::Reduce(op) => self.reduce(part, op.reduction, op.axes, None),
            Op::Mean(op) => self.reduce(part, Reduction::Sum, op.axes, Some(op.divisor)),
            Op::Softmax(op) => {
                let x = self.operand(part.inputs[0], &x.shape);
                self.softmax(x, op.log)
            }
            other => unreachable!("{} has no role in a region", other.name()),
        };
        self.made.push((part.outputs[0], instruction));
        for &value in &part.outputs[1..] {
            let next = self.push(Operation::Next, &[], y.dtype, Extent::Element);
            self.made.push((value, next));
        }
    }

    fn map(&mut self, operation: Operation, part: &Part) -> usize {
        let y = &self.listing.types[part.outputs[0]];
        let operands: SmallVec<[_; 3]> =
            part.inputs.iter().map(|&value| self.operand(value, &y.shape)).collect();
        let extent = if y.count() == self.group.count { Extent::Element } else { Extent::Row };
        self.push(operation, &operands, y.dtype, extent)
    }

    /// An instruction with the type and extent of its first operand.
    fn like(&mut self, operation: Operation, operands: &[usize]) -> usize {
        let Instruction { dtype, extent, .. } = self.code[operands[0]];
        self.push(operation, operands, dtype, extent)
    }

    fn cast(&mut self, x: usize, dtype: DType, extent: Extent) -> usize {
        if self.code[x].dtype == dtype {
            x
        } else {
            self.push(Operation::Cast, &[x], dtype, extent)
        }
    }

    fn fold(&mut self, reduction: Reduction, x: usize) -> usize {
        self.push(Operation::Fold(reduction), &[x], self.code[x].dtype, Extent::Row)
    }

    fn reduce(
        &mut self,
        part: &Part,
        reduction: Reduction,
        axes: Axes,
        divisor: Option<usize>,
    ) -> usize {
        let TensorType { shape, dtype } = self.listing.types[part.inputs[0]].clone();
        let x = self.operand(part.inputs[0], &shape);
        // A long row that nothing waits for is better cut into tiles.
        let is_read = || {
            let mut members = self.group.members.iter().map(|&at| &self.listing.parts[at]);
            members.any(|other| other.inputs.contains(&part.outputs[0]))
        };
        let folds = matches!(Role::of(self.listing, part), Some(Role::Fold(_)))
            && (self.length <= Region::SHORT_ROW || is_read());
        if !folds {
            let operation = Operation::Reduce { reduction, shape, axes, divisor };
            return self.push(operation, &[x], dtype, Extent::Total);
        }
        let wide = self.cast(x, widened(dtype), Extent::Element);
        let mut total = self.fold(reduction, wide);
        if let Some(divisor) = divisor {
            let divisor = Operation::Constant(Scalar::UInt(divisor as u64));
            let divisor = self.leaf(divisor, widened(dtype), Extent::Single);
            total = self.like(Operation::Binary(Binary::Div), &[total, divisor]);
        }
        self.cast(total, dtype, Extent::Row)
    }

    /// The steps of the softmax kernel.
    fn softmax(&mut self, x: usize, log: bool) -> usize {
        let (dtype, subtract) = (self.code[x].dtype, Operation::Binary(Binary::Sub));
        let x = self.cast(x, widened(dtype), Extent::Element);
        let largest = self.fold(Reduction::Max, x);
        let shifted = self.push(subtract.clone(), &[x, largest], widened(dtype), Extent::Element);
        let powers = self.like(Operation::Unary(Unary::Exp), &[shifted]);
        let total = self.fold(Reduction::Sum, powers);
        let y = if log {
            let total = self.like(Operation::Unary(Unary::Log), &[total]);
            self.like(subtract, &[shifted, total])
        } else {
            self.like(Operation::Binary(Binary::Div), &[powers, total])
        };
        self.cast(y, dtype, Extent::Element)
    }

    /// Finds an output that can hold the product until that is spent, or else adds one.
    fn head(&self, product: &Part, outputs: &mut SmallVec<[usize; 3]>) -> Head {
        let (value, ty) = (product.outputs[0], &self.listing.types[product.outputs[0]]);
        let own = self.find(value).expect("the product is a member");
        let last_read = self.code.iter().rposition(|other| other.operands.contains(&own));
        let is_free = |&other: &usize| {
            self.listing.types[other].dtype == ty.dtype && self.find(other) >= last_read
        };
        let host = outputs.iter().position(|&other| other == value);
        let host = host.or_else(|| outputs.iter().position(is_free)).unwrap_or(outputs.len());
        outputs.extend((host == outputs.len()).then_some(value));
        let Form::Kernel(kernel) = product.op.form() else { unreachable!("a product is a kernel") };
        Head { kernel, inputs: self.head_inputs, shape: ty.shape.clone(), host }
    }
}
