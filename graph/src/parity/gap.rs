//! How far the ranks' blocks of a tensor are from one device's, and how far they may be.

use devices::ranks::Layout;
use devices::{Array, DType, Geometry, Machine, Result, Scalar, bail};
use eager::{Data, Value};
use ops::Typed;

/// How many times the rounding that was seen, or that a sum can make, is still taken for rounding.
const MARGIN: f64 = 16.0;

#[derive(Clone, Copy)]
pub struct Tolerance {
    /// A share of a tensor's largest element. Without one, it follows the dtype.
    pub relative: Option<f64>,
    pub absolute: f64,
}

/// The largest difference that is no fault.
#[derive(Clone, Copy)]
pub struct Slack(f64);

/// What one rank has, and what one device has in the same place.
pub struct Block {
    pub rank: usize,
    pub found: Array,
    pub expected: Array,
}

#[derive(Clone, Default)]
pub struct Gap {
    /// Infinite where only one side is NaN.
    pub largest: f64,
    pub allowed: f64,
    /// The two elements that are furthest apart: a rank's, and one device's.
    pub elements: Option<(f64, f64)>,
    /// Those that are further off than is allowed.
    pub ranks: Vec<usize>,
}

/// The distance from one to the next number.
pub fn rounding(dtype: DType) -> f64 {
    match dtype {
        DType::Float64 => f64::EPSILON,
        DType::Float32 => f32::EPSILON.into(),
        DType::Float16 => devices::f16::EPSILON.into(),
        DType::BFloat16 => devices::bf16::EPSILON.into(),
        _ => 0.0,
    }
}

impl Tolerance {
    /// `scale` is what the relative tolerance refers to, `magnitude` the tensor's largest element,
    /// and `noise` what rounding is known to do to it.
    pub fn slack(self, dtype: DType, scale: f64, magnitude: f64, noise: f64) -> Slack {
        let relative = self.relative.unwrap_or(match dtype {
            DType::Float64 => 1e-10,
            DType::Float32 => 1e-4,
            _ => 4.0 * rounding(dtype),
        });
        let relative = if dtype.is_float() { relative } else { 0.0 };
        // Halves are coarse enough already, and their sums are made in float32.
        let margin = if dtype.is_float() && dtype.size() > 2 { MARGIN } else { 2.0 };
        let noise = if noise.is_finite() { margin * noise } else { 0.0 };
        Slack(self.absolute + relative * scale + rounding(dtype) * magnitude + noise)
    }
}

impl Gap {
    pub fn between(blocks: &[Block], Slack(allowed): Slack) -> Self {
        let mut gap = Self { allowed, ..Self::default() };
        for Block { rank, found, expected } in blocks {
            let mut largest = 0.0;
            for (x, y) in found.scalars().zip(expected.scalars()) {
                let difference = difference(x, y);
                largest = difference.max(largest);
                if difference > gap.largest {
                    (gap.largest, gap.elements) = (difference, Some((x.to_f64(), y.to_f64())));
                }
            }
            if largest > allowed {
                gap.ranks.push(*rank);
            }
        }
        gap
    }

    pub fn differs(&self) -> bool {
        !self.ranks.is_empty()
    }
}

fn difference(x: Scalar, y: Scalar) -> f64 {
    let (a, b) = (x.to_f64(), y.to_f64());
    match x {
        // Large integers may be one float.
        Scalar::Int(_) | Scalar::UInt(_) if x != y => (a - b).abs().max(1.0),
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        _ if a.is_nan() || b.is_nan() => f64::INFINITY,
        _ => (a - b).abs(),
    }
}

/// The largest finite difference.
pub fn distance(a: &Array, b: &Array) -> f64 {
    let differences = a.scalars().zip(b.scalars()).map(|(x, y)| difference(x, y));
    differences.filter(|x| x.is_finite()).fold(0.0, f64::max)
}

/// The largest finite element, without its sign.
pub fn magnitude(array: &Array) -> f64 {
    array.scalars().map(|x| x.to_f64().abs()).filter(|x| x.is_finite()).fold(0.0, f64::max)
}

pub fn blocks_in(layout: &Layout, slices: &[Array], expected: &Array) -> Vec<Block> {
    let window = |rank| expected.view(layout.window_of(expected.geometry().clone(), rank));
    let block = |(rank, found): (usize, &Array)| Block {
        rank,
        found: found.clone(),
        expected: window(rank),
    };
    slices.iter().enumerate().map(block).collect()
}

/// A value that each rank has for itself is either all of `expected` or the rank's rows of it.
pub fn blocks(machine: &Machine, value: &Value, expected: &Array) -> Result<Vec<Block>> {
    let arrays = match value.data() {
        Data::Sharded(whole) if whole.ty == expected.ty() => {
            return Ok(blocks_in(&whole.layout, &whole.slices, expected));
        }
        Data::PerRank(arrays) => arrays.to_vec(),
        data => vec![data.whole(machine, value.ty(), 0)?],
    };
    let Some(parts) = row_blocks(value.shape(), expected.shape()) else {
        bail!(Runtime, "a rank gives {}, where one device gives {}", value.ty(), expected.ty());
    };
    let window = |rank: usize, whole: Geometry| match parts {
        1 => whole,
        _ => whole.slice(0, rank % parts * value.shape()[0], value.shape()[0], 1),
    };
    let block = |(rank, found)| Block {
        rank,
        found,
        expected: expected.view(window(rank, expected.geometry().clone())),
    };
    Ok(arrays.into_iter().enumerate().map(block).collect())
}

/// How many tensors of shape `part`, one below the other, make up `whole`.
pub fn row_blocks(part: &[usize], whole: &[usize]) -> Option<usize> {
    match (part.split_first(), whole.split_first()) {
        _ if part == whole => Some(1),
        (Some((&rows, rest)), Some((&all, same))) if rest == same && rows > 0 => {
            all.is_multiple_of(rows).then(|| all / rows)
        }
        _ => None,
    }
}

/// Each rank has the loss of its own batch, so one device has their mean or their sum.
pub fn of_losses(losses: &Value, ranks: usize, expected: &Array, slack: Slack) -> Option<Gap> {
    let is_loss = losses.ty().count() == 1 && losses.dtype().is_float();
    let own = losses.data().per_rank().or_else(|| losses.array().map(std::slice::from_ref));
    let own = own.filter(|_| is_loss)?;
    let mean = own.iter().map(|loss| loss.get(0).to_f64()).sum::<f64>() / own.len() as f64;
    let gap = |joined: f64| {
        let found = Array::scalar(joined.into(), DType::Float64);
        Gap::between(&[Block { rank: 0, found, expected: expected.clone() }], slack)
    };
    [mean, mean * ranks as f64].into_iter().map(gap).find(|gap| !gap.differs())
}
