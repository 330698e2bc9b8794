//! Kernels that go along one axis in order, on `ndarray` views of their strided input.

use ndarray::{ArrayView1, ArrayViewMut1, Axis, IxDyn, Slice, Zip};

use super::memory::{Address, Staged, compute_as, raw_view, view};
use super::number::{Number, with_number, working};
use super::split;
use crate::{Element, Geometry, Machine, Operand, Result, Shape};

/// What an element costs, in elements of cheap vector arithmetic.
const COST: usize = 4;

pub fn arg_extreme(
    machine: &Machine,
    largest: bool,
    axis: usize,
    x: &Operand,
    out: &Operand,
) -> Result<()> {
    let dtype = working(x.dtype());
    let x = Staged::typed(machine, x, dtype)?;
    with_number!(dtype, T => for_each_lane(machine, axis, &x.operand(), out, 1, &|lane, mut index| {
        index[0] = if largest { first_best(lane, T::le) } else { first_best(lane, T::ge) };
    }));
    Ok(())
}

/// `no_better` is false where either side is NaN.
fn first_best<T: Number>(lane: ArrayView1<T>, no_better: impl Fn(&T, &T) -> bool) -> i64 {
    let mut best = (0, lane[0]);
    for index in 0..lane.len() {
        let value = lane[index];
        if !no_better(&value, &best.1) {
            best = (index, value);
            if value.is_nan() {
                break;
            }
        }
    }
    best.0 as i64
}

pub fn cumulative_sum(machine: &Machine, axis: usize, x: &Operand, out: &Operand) -> Result<()> {
    let (dtype, length) = (working(x.dtype()), x.shape()[axis]);
    let x = Staged::typed(machine, x, dtype)?;
    compute_as(machine, dtype, out, &|out| {
        with_number!(dtype, T => {
            for_each_lane(machine, axis, &x.operand(), out, length, &running_sum::<T>);
        });
        Ok(())
    })
}

fn running_sum<T: Number>(lane: ArrayView1<T>, mut sums: ArrayViewMut1<T>) {
    let mut total = T::Total::ZERO;
    for index in 0..lane.len() {
        total = total.plus(T::Total::from_scalar(lane[index].to_scalar()));
        sums[index] = T::from_scalar(total.to_scalar());
    }
}

/// Calls `work` with each lane of `x` along `axis`, and the `length` elements of `out` for it.
fn for_each_lane<T: Element, U: Element>(
    machine: &Machine,
    axis: usize,
    x: &Operand,
    out: &Operand,
    length: usize,
    work: &(dyn Fn(ArrayView1<T>, ArrayViewMut1<U>) + Sync),
) {
    let mut shape = Shape::from_slice(x.shape());
    shape[axis] = length;
    let layout = Geometry::contiguous(&shape);
    assert_eq!(out.count(), layout.count());
    if out.count() == 0 {
        return;
    }
    let (input, target) = (view::<T>(x), Address::new(out.first::<U>()));
    let shared = (0..shape.len()).find(|&other| other != axis && shape[other] > 1);
    let parts = shared.map_or(1, |shared| shape[shared]);
    split(machine, parts, x.count() / parts * COST, &|part| {
        let mut input = input.view();
        // SAFETY: the layout covers the contiguous output exactly.
        let mut output = unsafe { raw_view(target.cast::<U>(), IxDyn(&shape), &layout.strides) };
        if let Some(shared) = shared.map(Axis) {
            input.slice_axis_inplace(shared, Slice::from(part.clone()));
            output.slice_axis_inplace(shared, Slice::from(part));
        }
        // SAFETY: no other task has this part, and the output overlaps no input.
        let mut output = unsafe { output.deref_into_view_mut() };
        Zip::from(input.lanes(Axis(axis))).and(output.lanes_mut(Axis(axis))).for_each(work);
    });
}
