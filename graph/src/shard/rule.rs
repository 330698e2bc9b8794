//! An operator's factors on one node: which cuts they admit, and the layouts that those give.

use devices::TensorType;
use devices::ranks::{Cut, Layout, MeshAxis, Pending};
use ops::{Dims, Factor, Factors, Operator, Partials};
use smallvec::SmallVec;

use crate::Graph;
use crate::ir::Node;

/// The cuts that the user, or the search, chose for a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pin {
    /// One for each factor.
    pub cuts: Vec<Cut>,
    /// Layouts that the user gave for operands, by position, which say more than the factors can.
    /// A weight is stored in such a layout.
    pub stored: Vec<(usize, Layout)>,
    /// The layouts that the user asked the outputs to have, by position.
    pub delivered: Vec<(usize, Layout)>,
    /// MindSpore's `cross_batch`: a step that returns the output gives each rank's own part.
    pub stays_partial: bool,
    /// Whether it is only the primitive's default, which nobody asked for.
    pub is_default: bool,
}

impl Pin {
    pub fn new(cuts: Vec<Cut>) -> Self {
        Self { cuts, ..Self::default() }
    }
}

/// How a node takes its operands and leaves its results.
#[derive(Clone, Debug)]
pub struct Layouts {
    pub inputs: Vec<Layout>,
    pub outputs: Vec<Layout>,
}

pub struct Rule<'a> {
    pub node: &'a Node,
    pub factors: Factors,
    /// False if the operator states no factors, and so runs whole on every rank.
    pub is_stated: bool,
    pub inputs: SmallVec<[&'a TensorType; 3]>,
    pub outputs: SmallVec<[&'a TensorType; 3]>,
    pub ranks: usize,
}

impl<'a> Rule<'a> {
    pub fn of(graph: &'a Graph, node: &'a Node, ranks: usize) -> Self {
        let (inputs, outputs) = (graph.types_of(&node.inputs), graph.types_of(&node.outputs));
        let whole = |types: &[&TensorType]| types.iter().map(|ty| vec![None; ty.rank()]).collect();
        let stated = node.op.factors(&inputs, &outputs);
        let is_stated = stated.is_some();
        let factors = stated.unwrap_or_else(|| Factors::new(whole(&inputs), whole(&outputs)));
        Self { node, factors, is_stated, inputs, outputs, ranks }
    }

    /// How many factors there are.
    pub fn count(&self) -> usize {
        self.factors.count()
    }

    /// The sizes that a cut of `factor` must divide.
    pub fn sizes(&self, factor: Factor) -> impl Iterator<Item = usize> {
        let dims = self.factors.inputs.iter().chain(&self.factors.outputs);
        let types = self.inputs.iter().chain(&self.outputs);
        let all = dims.zip(types).flat_map(|(dims, ty)| dims.iter().copied().zip(&ty.shape));
        let extents = self.factors.extents.iter().map(|(factor, size)| (Some(*factor), size));
        all.chain(extents).filter(move |(of, _)| *of == Some(factor)).map(|(_, &size)| size)
    }

    /// Whether `factor` can be cut `count` ways. One that no dimension carries cannot.
    pub fn divides(&self, factor: Factor, count: usize) -> bool {
        let mut sizes = self.sizes(factor).peekable();
        count == 1
            || (sizes.peek().is_some() && sizes.all(|size| size > 0 && size.is_multiple_of(count)))
    }

    /// Whether every cut divides its factor, and all fit on one mesh.
    pub fn admits(&self, cuts: &[Cut]) -> bool {
        let axes: Vec<MeshAxis> = cuts.iter().flat_map(Cut::axes).copied().collect();
        let fits = |(at, axis): (usize, &MeshAxis)| {
            self.ranks.is_multiple_of(axis.period())
                && axes[..at].iter().all(|&other| axis.independent_of(other))
        };
        cuts.len() == self.count()
            && cuts.iter().enumerate().all(|(factor, cut)| self.divides(factor, cut.count()))
            && axes.iter().enumerate().all(fits)
    }

    /// Lays a count for each factor on the ranks as MindSpore does. The product divides the ranks.
    pub fn mesh(&self, counts: &[usize]) -> Vec<Cut> {
        let is_cut = |factor: Factor| counts[factor] > 1;
        let replicas_lead = self.factors.innermost.is_some_and(is_cut);
        row_major(counts, if replicas_lead { counts.iter().product() } else { self.ranks })
    }

    /// The cuts of a forward node with no strategy: its batch over all ranks, if that is valid.
    pub fn default_cuts(&self) -> Option<Vec<Cut>> {
        let leading = |dims: &[Dims]| dims.first()?.first().copied().flatten();
        let (first, result) = (self.inputs.first()?, self.outputs.first()?);
        let of_input = leading(&self.factors.inputs).filter(|_| first.rank() >= result.rank());
        let factor = self.factors.batch.or(of_input).or_else(|| leading(&self.factors.outputs))?;
        let is_valid = !self.factors.follows
            && !self.factors.guarded.contains(&factor)
            && self.divides(factor, self.ranks);
        is_valid.then(|| {
            let mut cuts = vec![Cut::WHOLE; self.count()];
            cuts[factor] = Cut::along(MeshAxis { stride: 1, size: self.ranks });
            cuts
        })
    }

    /// Gives `factor` the cut, unless it has one or the cut does not fit with the others.
    pub fn offer(&self, cuts: &mut [Cut], factor: Factor, cut: &Cut) {
        if !cut.is_whole()
            && cuts[factor].is_whole()
            && self.divides(factor, cut.count())
            && cuts.iter().all(|taken| taken.independent_of(cut))
        {
            cuts[factor] = cut.clone();
        }
    }

    /// Takes each cut that is offered for some dimensions, if it fits with those before.
    pub fn adopt<'b>(&self, offers: impl IntoIterator<Item = (&'b Dims, &'b Layout)>) -> Vec<Cut> {
        let mut cuts = vec![Cut::WHOLE; self.count()];
        for (dims, layout) in offers {
            for (factor, cut) in dims.iter().zip(&layout.cuts) {
                factor.iter().for_each(|&factor| self.offer(&mut cuts, factor, cut));
            }
        }
        cuts
    }

    pub fn layouts(&self, cuts: &[Cut]) -> Layouts {
        let layout = |dims: &Dims| Layout {
            ranks: self.ranks,
            cuts: dims
                .iter()
                .map(|factor| factor.map_or(Cut::WHOLE, |f| cuts[f].clone()))
                .collect(),
            pending: None,
        };
        let output = |dims: &Dims| {
            let lost = (0..cuts.len()).filter(|&factor| !dims.contains(&Some(factor)));
            let over = lost.fold(Cut::WHOLE, |over, factor| over.then(&cuts[factor]));
            let is_owed = self.factors.partials != Partials::Finished;
            let pending = Pending::new(self.factors.reduction, over).filter(|_| is_owed);
            Layout { pending, ..layout(dims) }
        };
        Layouts {
            inputs: self.factors.inputs.iter().map(layout).collect(),
            outputs: self.factors.outputs.iter().map(output).collect(),
        }
    }

    /// The cuts as a `shard` tuple states them.
    pub fn tuple(&self, cuts: &[Cut]) -> Vec<Vec<i64>> {
        let counts = |dims: &Dims| {
            dims.iter().map(|factor| factor.map_or(1, |f| cuts[f].count() as i64)).collect()
        };
        let Factors { described, inputs, .. } = &self.factors;
        described.iter().chain(&inputs[usize::from(described.is_some())..]).map(counts).collect()
    }
}

/// Ranks fill `counts` in row-major order. If their product is below `span`, neighbours are replicas.
pub fn row_major(counts: &[usize], mut span: usize) -> Vec<Cut> {
    let next_axis = |&size: &usize| {
        span /= size;
        Cut::along(MeshAxis { stride: span, size })
    };
    counts.iter().map(next_axis).collect()
}
