//! A fused region: a short program that makes one pass over a table of `rows × length` elements.
//!
//! Invariant: each instruction gives what its own kernel would, rounding included. So fusing
//! changes how often memory is read, and no result.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::{Axes, Binary, DType, Kernel, Optimizer, Reduction, Scalar, Shape, Unary, cpu};

#[derive(PartialEq, Eq, Hash)]
pub struct Region {
    pub rows: usize,
    pub length: usize,
    pub head: Option<Head>,
    /// Instruction `i` defines value `i` from earlier ones.
    pub code: Vec<Instruction>,
    /// The value that each output holds. No two are the same, and none is a load or a constant.
    pub results: Vec<usize>,
    pub(crate) for_cpu: Prepared,
}

/// A matrix product or convolution whose result the region takes up block by block.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Head {
    pub kernel: Kernel,
    /// How many leading inputs are its own.
    pub inputs: usize,
    pub shape: Shape,
    /// The output that holds its result until the region overwrites that.
    pub host: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub operation: Operation,
    /// One of a smaller extent is repeated.
    pub operands: SmallVec<[usize; 3]>,
    pub dtype: DType,
    pub extent: Extent,
}

/// How many numbers a value has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Single,
    /// One for each row.
    Row,
    /// One for each element, but the same in every row. Only a load has it.
    Column,
    Element,
    /// Known only after the pass, so it can be a result and no operand.
    Total,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// An input, broadcast to `shape` and read in row-major order.
    Load {
        input: usize,
        shape: Shape,
    },
    /// The result of the head.
    Product,
    Constant(Scalar),
    Unary(Unary),
    Binary(Binary),
    Select,
    Cast,
    /// Reduces each row of `Float32` or `Float64`. A row has at most [`Region::LONGEST_FOLD`].
    Fold(Reduction),
    /// Reduces floats as a tensor of `shape`, and divides by `divisor` if there is one. The last
    /// run of `axes` spans a row, or else `axes` span all that is outside the rows.
    Reduce {
        reduction: Reduction,
        shape: Shape,
        axes: Axes,
        divisor: Option<usize>,
    },
    /// The first result of an optimizer's rule.
    Update(Optimizer),
    /// The next result of the `Update` before it.
    Next,
}

impl Region {
    /// Rows up to this long are reduced in one piece.
    pub const SHORT_ROW: usize = cpu::TILE;
    /// The longest row that stays in the cache between its reduction and the use of that.
    pub const LONGEST_FOLD: usize = 16 * Self::SHORT_ROW;

    pub fn new(
        [rows, length]: [usize; 2],
        head: Option<Head>,
        code: Vec<Instruction>,
        results: Vec<usize>,
    ) -> Self {
        Self { rows, length, head, code, results, for_cpu: Prepared::default() }
    }

    /// The inputs that are read element by element, and for the last time before `output` is written.
    pub(crate) fn overwritable(&self, output: usize) -> SmallVec<[usize; 4]> {
        let result = self.results[output];
        let is_host = self.head.as_ref().is_some_and(|head| head.host == output);
        if is_host || self.code[result].extent != Extent::Element {
            return SmallVec::new();
        }
        let (earlier, later) = self.code.split_at(result + 1);
        let is_spent = |value| later.iter().all(|other| !other.operands.contains(&value));
        let spent = earlier.iter().enumerate().filter_map(|(value, load)| match load.operation {
            Operation::Load { input, .. } if load.extent == Extent::Element && is_spent(value) => {
                Some(input)
            }
            _ => None,
        });
        spent.collect()
    }

    fn name(&self, value: usize) -> String {
        let is_named = |other: &&Instruction| {
            !matches!(other.operation, Operation::Load { .. } | Operation::Constant(_))
        };
        match &self.code[value].operation {
            Operation::Load { input, .. } => format!("x{input}"),
            Operation::Constant(number) => format!("{number:?}"),
            _ => format!("v{}", self.code[..value].iter().filter(is_named).count()),
        }
    }

    fn names(&self, values: &[usize]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }
}

/// Shows the code on one line, with `x0` for the first input.
impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (value, Instruction { operation, operands, dtype, .. }) in self.code.iter().enumerate()
        {
            let mut operands = self.names(operands);
            let verb = match (operation, &self.head) {
                (Operation::Load { .. } | Operation::Constant(_), _) => continue,
                (Operation::Product, Some(Head { kernel, inputs, .. })) => {
                    operands = (0..*inputs).map(|x| format!("x{x}")).collect::<Vec<_>>().join(", ");
                    if let Kernel::MatMul { .. } = kernel { "MatMul" } else { "Convolve" }.into()
                }
                (Operation::Unary(op), _) => format!("{op:?}"),
                (Operation::Binary(op), _) => format!("{op:?}"),
                (Operation::Cast, _) => dtype.to_string(),
                (Operation::Fold(reduction), _) => format!("Row{reduction:?}"),
                (Operation::Reduce { axes, divisor: Some(_), .. }, _) => format!("Mean{axes:?}"),
                (Operation::Reduce { reduction, axes, .. }, _) => format!("{reduction:?}{axes:?}"),
                (Operation::Update(_), _) => "Update".into(),
                (other, _) => format!("{other:?}"),
            };
            write!(f, "{} = {verb}({operands}); ", self.name(value))?;
        }
        f.write_str(&self.names(&self.results))
    }
}

/// What the CPU makes of the code at its first launch. It is no part of the region's identity.
#[derive(Default)]
pub(crate) struct Prepared(pub OnceLock<cpu::Routine>);

impl PartialEq for Prepared {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Prepared {}

impl Hash for Prepared {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
