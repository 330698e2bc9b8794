//! Turns any layout into any other: slice first, gather last, all-to-all between.
//!
//! Invariant: slices only shrink until the last steps, which grow them towards the target, so no
//! layout on the way gives a rank more than the larger of its source and target slices. The work
//! depends on the number of mesh axes, never on the number of ranks.

use devices::ranks::{Collective, Cut, Group, Layout, MeshAxis, Pending};
use devices::{Reduction, TensorType};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    pub collective: Collective,
    /// The layout after the collective.
    pub layout: Layout,
}

/// The steps that take a tensor, whose whole has the type `ty`, from one layout to the other.
///
/// # Panics
/// If something is pending in `to`, or the layouts are for different ranks or dimensions.
pub fn plan(ty: &TensorType, from: &Layout, to: &Layout) -> Vec<Step> {
    assert!(to.pending.is_none(), "a plan ends with nothing pending");
    assert_eq!((from.ranks, from.cuts.len()), (to.ranks, to.cuts.len()));
    if from == to {
        return Vec::new();
    }
    let mut planner = Planner::new(&ty.shape, from, to);
    planner.clone().by_collectives().unwrap_or_else(|| {
        planner.settle();
        planner.clone().by_collectives().unwrap_or_else(|| planner.by_exchange(to))
    })
}

/// Mesh axes, major first, that are split finely enough to be compared with `==`.
type Stack = SmallVec<[MeshAxis; 4]>;

fn cut_of(axes: &[MeshAxis]) -> Cut {
    axes.iter().copied().collect()
}

fn axes_of(layout: &Layout) -> impl Iterator<Item = MeshAxis> {
    let pending = layout.pending.iter().map(|pending| &pending.over);
    layout.cuts.iter().chain(pending).flat_map(Cut::axes).copied()
}

/// Splits the axes of `cut` wherever an axis of `other` begins or ends evenly inside one.
fn refine(cut: &Cut, other: &Layout) -> Stack {
    let mut stack = Stack::new();
    for mut rest in cut.axes().iter().copied() {
        while rest.size > 1 {
            let edges = axes_of(other).flat_map(|axis| [axis.stride, axis.period()]);
            let inside = edges.filter(|&edge| {
                edge < rest.period()
                    && edge.is_multiple_of(rest.stride)
                    && rest.period().is_multiple_of(edge)
            });
            let stride = inside.max().unwrap_or(rest.stride);
            stack.push(MeshAxis { stride, size: rest.period() / stride });
            rest.size = stride / rest.stride;
        }
    }
    stack
}

/// A collective can only add or remove the minor axes of a cut, so each dimension is a stack.
#[derive(Clone)]
struct Planner<'a> {
    shape: &'a [usize],
    ranks: usize,
    cuts: Vec<Stack>,
    targets: Vec<Stack>,
    pending: Stack,
    /// Unused if nothing is pending.
    reduction: Reduction,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn new(shape: &'a [usize], from: &Layout, to: &Layout) -> Self {
        let (pending, reduction) = match &from.pending {
            Some(Pending { reduction, over }) => (refine(over, to), *reduction),
            None => (Stack::new(), Reduction::Sum),
        };
        let cuts = from.cuts.iter().map(|cut| refine(cut, to)).collect();
        let targets = to.cuts.iter().map(|cut| refine(cut, from)).collect();
        Self { shape, ranks: from.ranks, cuts, targets, pending, reduction, steps: Vec::new() }
    }

    /// `None` if some axis is stuck under another, or the layouts share no mesh.
    fn by_collectives(mut self) -> Option<Vec<Step>> {
        while self.narrow(Self::follower) || self.move_cut() {}
        if !self.cuts.iter().zip(&self.targets).all(|(cut, target)| cut.starts_with(target)) {
            return None;
        }
        self.all_reduce();
        for dim in self.dims() {
            let extra: Cut = self.cuts[dim].drain(self.targets[dim].len()..).collect();
            if !extra.is_whole() {
                self.record(Collective::AllGather { group: Group::Mesh(extra), dim });
            }
        }
        Some(self.steps)
    }

    /// Reduces all that is pending, on slices as small as the target allows.
    fn settle(&mut self) {
        while self.narrow(Self::wanted) {}
        for axis in self.pending.clone() {
            let meets = |dim: usize| self.targets[dim].iter().any(|&cut| !axis.independent_of(cut));
            // An exchange follows, so any dimension that has room will do.
            let roomy = self.dims().filter(|&dim| self.has_room(dim, axis));
            if let Some(dim) = roomy.min_by_key(|&dim| !meets(dim))
                && self.dims().any(meets)
            {
                self.push(dim, axis);
            }
        }
        self.all_reduce();
    }

    fn by_exchange(mut self, to: &Layout) -> Vec<Step> {
        let collective = Collective::Exchange { from: self.layout(), to: to.clone() };
        self.steps.push(Step { collective, layout: to.clone() });
        self.steps
    }

    fn dims(&self) -> std::ops::Range<usize> {
        0..self.cuts.len()
    }

    /// The axis that `dim` needs next, if it has only axes that it is to keep.
    fn wanted(&self, dim: usize) -> Option<MeshAxis> {
        self.targets[dim].strip_prefix(&self.cuts[dim][..])?.first().copied()
    }

    /// The axis that follows the minor axis of `dim` in the target. If that one is about to move,
    /// its follower can move with it, and the all-to-all then carries less.
    fn follower(&self, dim: usize) -> Option<MeshAxis> {
        let Some(&minor) = self.cuts[dim].last() else { return self.wanted(dim) };
        let mut pairs = self.targets.iter().flat_map(|target| target.windows(2));
        pairs.find(|pair| pair[0] == minor).map(|pair| pair[1])
    }

    fn has_room(&self, dim: usize, axis: MeshAxis) -> bool {
        let blocks: usize = self.cuts[dim].iter().map(|axis| axis.size).product();
        self.shape[dim].is_multiple_of(blocks * axis.size)
    }

    fn is_free(&self, axis: MeshAxis) -> bool {
        self.cuts.iter().flatten().chain(&self.pending).all(|&used| axis.independent_of(used))
    }

    /// Cuts one dimension by the axis that `next` offers it: by slicing if any can, since that
    /// costs nothing, and else by scattering a pending reduction. Returns whether it did.
    fn narrow(&mut self, next: fn(&Self, usize) -> Option<MeshAxis>) -> bool {
        let offers = self.dims().filter_map(|dim| Some((dim, next(self, dim)?)));
        let mut offers = offers.filter(|&(dim, axis)| self.has_room(dim, axis));
        let slice = offers.clone().find(|&(_, axis)| self.is_free(axis));
        let chosen = slice.or_else(|| offers.find(|(_, axis)| self.pending.contains(axis)));
        chosen.map(|(dim, axis)| self.push(dim, axis)).is_some()
    }

    /// Cuts `dim` by a free or pending axis, widening the last step if that is of the same kind.
    fn push(&mut self, dim: usize, axis: MeshAxis) {
        let scatters = self.pending.contains(&axis);
        self.pending.retain(|pending| *pending != axis);
        self.cuts[dim].push(axis);
        let mut cut = Cut::along(axis);
        if let Some((major, last)) = match self.steps.last().map(|step| &step.collective) {
            Some(Collective::Slice { dim, cut }) if !scatters => Some((cut, *dim)),
            Some(Collective::ReduceScatter { group: Group::Mesh(cut), dim, .. }) if scatters => {
                Some((cut, *dim))
            }
            _ => None,
        } && last == dim
        {
            cut = major.then(&cut);
            self.steps.pop();
        }
        self.record(if scatters {
            Collective::ReduceScatter { group: Group::Mesh(cut), dim, reduction: self.reduction }
        } else {
            Collective::Slice { dim, cut }
        });
    }

    /// Moves the minor axes of one dimension to where they belong. Returns whether any could go.
    fn move_cut(&mut self) -> bool {
        let find = |split: usize| {
            let wanted = self.wanted(split)?;
            let missing = &self.targets[split][self.cuts[split].len()..];
            self.cuts.iter().enumerate().find_map(|(concat, cut)| {
                let at = cut.iter().position(|&axis| axis == wanted)?;
                missing.starts_with(&cut[at..]).then_some((split, concat, at))
            })
        };
        let Some((split, concat, at)) = self.dims().find_map(find) else { return false };
        let moved: Stack = self.cuts[concat].drain(at..).collect();
        self.cuts[split].extend_from_slice(&moved);
        self.record(Collective::AllToAll { group: Group::Mesh(cut_of(&moved)), split, concat });
        true
    }

    fn all_reduce(&mut self) {
        let over = cut_of(&std::mem::take(&mut self.pending));
        if !over.is_whole() {
            let (group, reduction) = (Group::Mesh(over), self.reduction);
            self.record(Collective::AllReduce { group, reduction });
        }
    }

    fn layout(&self) -> Layout {
        let cuts = self.cuts.iter().map(|cut| cut_of(cut)).collect();
        let pending = Pending::new(self.reduction, cut_of(&self.pending));
        Layout { ranks: self.ranks, cuts, pending }
    }

    fn record(&mut self, collective: Collective) {
        self.steps.push(Step { collective, layout: self.layout() });
    }
}

#[cfg(test)]
mod tests;
