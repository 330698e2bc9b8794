//! Kernels that go along one axis in order, on `ndarray` views of their strided input.

use ndarray::{ArrayView2, ArrayViewMut2, Axis, Ix2, Slice};
use smallvec::SmallVec;

use super::memory::{Address, Staged, compute_as, raw_view};
use super::number::{Number, with_number, working};
use super::walk::{Step, Walk};
use super::{chunks, split};
use crate::{Element, Geometry, Machine, Operand, Result, Shape};

/// What an element costs, in elements of cheap vector arithmetic.
const COST: usize = 4;
/// The most lanes that advance together.
const WIDTH: usize = 256;

pub fn arg_extreme(
    machine: &Machine,
    largest: bool,
    axis: usize,
    x: &Operand,
    out: &Operand,
) -> Result<()> {
    let dtype = working(x.dtype());
    let x = Staged::typed(machine, x, dtype)?;
    with_number!(dtype, T => for_each_sheet(machine, axis, &x.operand(), out, 1, &|lanes, out| {
        if largest { first_best(lanes, out, T::le) } else { first_best(lanes, out, T::ge) }
    }));
    Ok(())
}

/// `no_better` is false where either side is NaN.
fn first_best<T: Number>(
    lanes: ArrayView2<T>,
    mut out: ArrayViewMut2<i64>,
    no_better: impl Fn(&T, &T) -> bool,
) {
    let start = |lane| (lanes[[lane, 0]], 0);
    let best = scan(lanes, start, |(best, at), _, index, value| {
        if !no_better(&value, best) && !best.is_nan() {
            (*best, *at) = (value, index as i64);
        }
    });
    out.iter_mut().zip(best).for_each(|(out, (_, at))| *out = at);
}

pub fn order(
    machine: &Machine,
    axis: usize,
    descending: bool,
    x: &Operand,
    out: &Operand,
) -> Result<()> {
    let (dtype, length) = (working(x.dtype()), out.shape()[axis]);
    let x = Staged::typed(machine, x, dtype)?;
    with_number!(dtype, T => for_each_sheet(machine, axis, &x.operand(), out, length, &|lanes, out| {
        first_in_order::<T>(lanes, out, descending)
    }));
    Ok(())
}

fn first_in_order<T: Number>(lanes: ArrayView2<T>, mut out: ArrayViewMut2<i64>, descending: bool) {
    // With the index as a last resort the order is total, so unstable algorithms serve.
    let compare = |(a, i): &(T, i64), (b, j): &(T, i64)| {
        let rising = a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()));
        if descending { rising.reverse() } else { rising }.then(i.cmp(j))
    };
    let mut pairs = Vec::new();
    for (lane, mut out) in lanes.outer_iter().zip(out.outer_iter_mut()) {
        pairs.clear();
        pairs.extend(lane.iter().copied().zip(0..));
        if out.len() < pairs.len() {
            pairs.select_nth_unstable_by(out.len(), compare);
            pairs.truncate(out.len());
        }
        pairs.sort_unstable_by(compare);
        out.iter_mut().zip(&pairs).for_each(|(out, (_, index))| *out = *index);
    }
}

pub fn cumulative_sum(machine: &Machine, axis: usize, x: &Operand, out: &Operand) -> Result<()> {
    let (dtype, length) = (working(x.dtype()), x.shape()[axis]);
    let x = Staged::typed(machine, x, dtype)?;
    compute_as(machine, dtype, out, &|out| {
        with_number!(dtype, T => {
            for_each_sheet(machine, axis, &x.operand(), out, length, &running_sums::<T>);
        });
        Ok(())
    })
}

fn running_sums<T: Number>(lanes: ArrayView2<T>, mut sums: ArrayViewMut2<T>) {
    let start = |_| T::Total::ZERO;
    scan(lanes, start, move |total, lane, index, value| {
        *total = total.plus(T::Total::from_scalar(value.to_scalar()));
        sums[[lane, index]] = T::from_scalar(total.to_scalar());
    });
}

/// Steps each lane's state through its elements, given with their lane and index. Lanes that
/// share cache lines advance together.
#[inline(always)]
fn scan<T: Copy, S: Copy>(
    lanes: ArrayView2<T>,
    start: impl Fn(usize) -> S,
    mut step: impl FnMut(&mut S, usize, usize, T),
) -> SmallVec<[S; WIDTH]> {
    let mut states: SmallVec<[S; WIDTH]> = (0..lanes.nrows()).map(start).collect();
    if lanes.nrows() > 4 && lanes.strides()[0].abs() < lanes.strides()[1].abs() {
        for (index, values) in lanes.axis_iter(Axis(1)).enumerate() {
            for (lane, state) in states.iter_mut().enumerate() {
                step(state, lane, index, values[lane]);
            }
        }
    } else {
        for (lane, (state, values)) in states.iter_mut().zip(lanes.outer_iter()).enumerate() {
            let mut local = *state;
            (0..values.len()).for_each(|index| step(&mut local, lane, index, values[index]));
            *state = local;
        }
    }
    states
}

/// Calls `work` with up to [`WIDTH`] lanes of `x` along `axis` as rows, and with `length`
/// elements of `out` for each.
fn for_each_sheet<T: Element, U: Element>(
    machine: &Machine,
    axis: usize,
    x: &Operand,
    out: &Operand,
    length: usize,
    work: &(dyn Fn(ArrayView2<T>, ArrayViewMut2<U>) + Sync),
) {
    let mut shape = Shape::from_slice(x.shape());
    shape[axis] = length;
    let layout = Geometry::contiguous(&shape);
    assert_eq!(out.count(), layout.count());
    if out.count() == 0 {
        return;
    }
    let others = || (0..shape.len()).filter(|&other| other != axis);
    let across = others().rfind(|&other| shape[other] > 1);
    let outer: Shape = others().filter(|&other| Some(other) != across).collect();
    let sides = |shape: &[usize]| Ix2(across.map_or(1, |across| shape[across]), shape[axis]);
    let steps = |strides: &[isize]| [across.map_or(0, |across| strides[across]), strides[axis]];
    let walk = Walk::new(outer.iter().rev().map(|&axis| Step {
        size: shape[axis],
        strides: [x.strides()[axis], layout.strides[axis]],
    }));
    let (from, to) = (Address::new(x.first::<T>()), Address::new(out.first::<U>()));
    let width = sides(&shape)[0];
    split(machine, out.count() / length, x.shape()[axis] * COST, &|lanes| {
        for sheet in lanes.start / width..lanes.end.div_ceil(width) {
            let [x_offset, out_offset] = walk.offsets(sheet);
            let first = sheet * width;
            for part in
                chunks(lanes.start.saturating_sub(first)..width.min(lanes.end - first), WIDTH)
            {
                // SAFETY: each sheet lies inside its operand, no other task has these lanes, and
                // the output overlaps no input.
                let (input, output) = unsafe {
                    let mut input = raw_view(
                        from.cast::<T>().offset(x_offset),
                        sides(x.shape()),
                        &steps(x.strides()),
                    );
                    let mut output = raw_view(
                        to.cast::<U>().offset(out_offset),
                        sides(&shape),
                        &steps(&layout.strides),
                    );
                    input.slice_axis_inplace(Axis(0), Slice::from(part.clone()));
                    output.slice_axis_inplace(Axis(0), Slice::from(part));
                    (input.deref_into_view(), output.deref_into_view_mut())
                };
                work(input, output);
            }
        }
    });
}
