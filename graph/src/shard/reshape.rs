//! The layouts under which a reshape moves nothing.
//!
//! A mesh axis of a cut picks one digit of an element's flat position. Two layouts of two shapes
//! give every rank the same elements if they pick the same digits. That is more than factors can
//! say, since one dimension's cut may spread over several.

use devices::ranks::{Cut, Layout, MeshAxis};

/// The layout of shape `to` that gives each rank what `layout` gives it of shape `from`.
pub fn carry(from: &[usize], to: &[usize], layout: &Layout) -> Option<Layout> {
    let mut cuts = vec![Cut::WHOLE; to.len()];
    // A digit's place is the product of all that is more significant.
    let (mut dim, mut dim_place, mut source_place) = (0, 1, 1);
    for (&size, cut) in from.iter().zip(&layout.cuts) {
        let mut place = source_place;
        for &MeshAxis { stride, size: mut rest } in cut.axes() {
            while rest > 1 {
                while dim_place * to.get(dim).filter(|&&size| size > 0)? <= place {
                    dim_place *= to[dim];
                    dim += 1;
                }
                let room = to[dim] / cuts[dim].count();
                let taken = rest.min(room);
                if dim_place * cuts[dim].count() != place || !rest.max(room).is_multiple_of(taken) {
                    return None;
                }
                rest /= taken;
                place *= taken;
                cuts[dim] =
                    cuts[dim].then(&Cut::along(MeshAxis { stride: stride * rest, size: taken }));
            }
        }
        source_place *= size;
    }
    Some(Layout { cuts, ..layout.clone() })
}

/// A layout of `from` that can be carried to `to`, and what it becomes. It keeps the axes of
/// `layout` that it can, and moves the others to any dimension that has room, so that slices stay
/// as small as they were.
pub fn nearest(from: &[usize], to: &[usize], layout: &Layout) -> [Layout; 2] {
    let mut best = [from, to].map(|shape| Layout::replicated(layout.ranks, shape.len()));
    let mut place = |dim: usize, axis: MeshAxis| {
        let mut finer = best[0].clone();
        finer.cuts[dim] = finer.cuts[dim].then(&Cut::along(axis));
        let divides = from[dim].is_multiple_of(finer.cuts[dim].count());
        let carried = divides.then(|| carry(from, to, &finer)).flatten();
        carried.map(|carried| best = [finer, carried]).is_some()
    };
    let mut displaced = Vec::new();
    for (dim, cut) in layout.cuts.iter().enumerate() {
        displaced.extend(cut.axes().iter().filter(|&&axis| !place(dim, axis)));
    }
    for axis in displaced {
        (0..from.len()).find(|&dim| place(dim, axis));
    }
    best
}
