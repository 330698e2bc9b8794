//! The cuts among which the search chooses for each call, and what each costs the call itself.
//!
//! A mesh is a list of axes. An offer gives each axis to one of the call's factors, or to none.

use std::ops::AddAssign;
use std::rc::Rc;
use std::sync::Arc;

use devices::TensorType;
use devices::ranks::{Cut, Layout, MeshAxis};
use eager::Search;
use ops::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::burden::Tensor;
use super::network::{Call, Network, Subject, is_open_reshape, repeats};
use crate::cost;
use crate::shard::{Layouts, Pin, Rule, reshape};

pub type Mesh = Vec<MeshAxis>;

#[derive(Clone, Copy, Default)]
pub struct Price {
    pub seconds: f64,
    /// The latency that `seconds` leaves out, in the hope that all weights share an all-reduce.
    pub hoped: f64,
    /// For changes of layout that the settings ask to avoid. It outweighs any time.
    pub penalty: f64,
    /// A lower bound of the peak memory.
    pub held: f64,
    /// The bytes of all operands, which tell of the memory that `held` leaves out.
    pub touched: f64,
}

impl AddAssign for Price {
    fn add_assign(&mut self, other: Self) {
        self.seconds += other.seconds;
        self.hoped += other.hoped;
        self.penalty += other.penalty;
        self.held += other.held;
        self.touched += other.touched;
    }
}

pub struct Offer {
    pub pin: Arc<Pin>,
    pub layouts: Layouts,
    pub price: Price,
}

/// The offers for some calls of one kind. There is at least one.
pub struct Menu {
    pub kind: usize,
    pub offers: Vec<Offer>,
}

/// One menu for each call: all that `meshes` allow, on top of the cuts of `base` if there is one.
pub fn menus(
    network: &Network,
    settings: &Search,
    meshes: &[Mesh],
    base: Option<&[Arc<Pin>]>,
) -> Vec<Rc<Menu>> {
    let mut known = FxHashMap::default();
    let menu = |(at, call): (usize, &Call)| {
        let base = base.map(|pins| &pins[at].cuts[..]);
        let new = || Rc::new(Menu::new(network, settings, call.kind, meshes, base));
        known.entry((call.kind, base)).or_insert_with(new).clone()
    };
    network.calls.iter().enumerate().map(menu).collect()
}

impl Menu {
    fn new(
        network: &Network,
        settings: &Search,
        kind: usize,
        meshes: &[Mesh],
        base: Option<&[Cut]>,
    ) -> Self {
        let node = match &network.kinds[kind].subject {
            Subject::Node(at) => &network.graph.nodes[*at],
            Subject::Given(layout) => {
                let layouts = Layouts { inputs: Vec::new(), outputs: vec![layout.clone()] };
                let price = own_price(network, settings, kind, &[]);
                let offers = vec![Offer { pin: Arc::new(Pin::new(Vec::new())), layouts, price }];
                return Self { kind, offers };
            }
        };
        let rule = Rule::of(network.graph, node, network.ranks);
        if is_open_reshape(node) {
            let mut offers = reshapes(&rule, meshes, base);
            offers
                .iter_mut()
                .for_each(|o| o.price = own_price(network, settings, kind, &o.pin.cuts));
            return Self { kind, offers };
        }
        let default =
            || rule.default_cuts().filter(|_| network.keeps_defaults && !node.is_interior);
        let pins = match node.pin.clone().or_else(|| default().map(|cuts| Arc::new(Pin::new(cuts))))
        {
            Some(pin) => vec![pin],
            None => {
                let base = base.map_or_else(|| vec![Cut::WHOLE; rule.count()], <[Cut]>::to_vec);
                let all = allowed(&rule, settings, meshes, &base);
                all.into_iter().map(|cuts| Arc::new(Pin::new(cuts))).collect()
            }
        };
        let passes =
            (1 + usize::from(network.kinds[kind].burden.is_differentiated)) * repeats(node);
        let offer = |pin: Arc<Pin>| {
            let mut price = own_price(network, settings, kind, &pin.cuts);
            for (collective, ty) in rule.own_traffic(&pin.cuts) {
                let bytes = collective.bytes_sent(&ty) as f64;
                let delay = cost::collective_delay(&settings.cluster, &collective, bytes);
                price.seconds += passes as f64 * delay.seconds();
            }
            let mut layouts = rule.layouts(&pin.cuts);
            pin.delivered.iter().for_each(|(at, layout)| layouts.outputs[*at] = layout.clone());
            Offer { layouts, pin, price }
        };
        Self { kind, offers: pins.into_iter().map(offer).collect() }
    }
}

/// Every way to give the axes of each mesh to the parts of `base`, or to none.
fn assignments(
    meshes: &[Mesh],
    base: &[Cut],
    divides: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<Cut>> {
    let with_axis = |mut all: Vec<Vec<Cut>>, &axis: &MeshAxis| {
        for (at, part) in (0..all.len()).flat_map(|at| (0..base.len()).map(move |part| (at, part)))
        {
            let mut cuts = all[at].clone();
            cuts[part] = cuts[part].then(&Cut::along(axis));
            if divides(part, cuts[part].count()) {
                all.push(cuts);
            }
        }
        all
    };
    let mut seen = FxHashSet::default();
    let all = meshes.iter().flat_map(|mesh| mesh.iter().fold(vec![base.to_vec()], with_axis));
    all.filter(|cuts| seen.insert(cuts.clone())).collect()
}

/// A reshape can keep more layouts than its factors tell, so its cuts are those of its input.
fn reshapes(rule: &Rule, meshes: &[Mesh], base: Option<&[Cut]>) -> Vec<Offer> {
    let (from, to) = (&rule.inputs[0].shape, &rule.outputs[0].shape);
    let whole = vec![Cut::WHOLE; from.len()];
    let divides = |dim: usize, count| from[dim] > 0 && from[dim].is_multiple_of(count);
    let offer = |cuts: Vec<Cut>| {
        let input = Layout { ranks: rule.ranks, cuts: cuts.clone(), pending: None };
        let layouts =
            Layouts { outputs: vec![reshape::carry(from, to, &input)?], inputs: vec![input] };
        Some(Offer { pin: Arc::new(Pin::new(cuts)), layouts, price: Price::default() })
    };
    assignments(meshes, base.unwrap_or(&whole), divides).into_iter().filter_map(offer).collect()
}

fn allowed(rule: &Rule, settings: &Search, meshes: &[Mesh], base: &[Cut]) -> Vec<Vec<Cut>> {
    let is_aligned = |cuts: &[Cut]| {
        let matrices = rule.factors.inputs.iter().zip(&rule.inputs[..]);
        let mut axes = matrices.flat_map(|(dims, ty)| dims.iter().zip(&ty.shape).rev().take(2));
        axes.all(|(factor, size)| {
            let count = factor.map_or(1, |factor| cuts[factor].count());
            count == 1 || (size / count).is_multiple_of(settings.alignment)
        })
    };
    let op = &rule.node.op;
    let mut all = assignments(meshes, base, |factor, count| rule.divides(factor, count));
    all.retain(|cuts| !matches!(op, Op::MatMul(_)) || is_aligned(cuts));
    if settings.uses_all_ranks && cost::is_product(op) {
        let used = |cuts: &Vec<Cut>| cuts.iter().map(Cut::count).product::<usize>();
        let most = all.iter().map(used).max();
        all.retain(|cuts| Some(used(cuts)) == most);
    }
    all
}

fn own_price(network: &Network, settings: &Search, kind: usize, cuts: &[Cut]) -> Price {
    let burden = &network.kinds[kind].burden;
    let shares = |all: &[Tensor]| all.iter().map(|tensor| tensor.share(cuts)).collect::<Vec<_>>();
    let bytes = |all: &[TensorType]| all.iter().map(|ty| ty.bytes() as f64).sum::<f64>();
    let mut price = Price { held: bytes(&shares(&burden.held)), ..Price::default() };
    for work in &burden.work {
        let (inputs, outputs) = (shares(&work.inputs), shares(&work.outputs));
        price.touched += bytes(&inputs) + bytes(&outputs);
        let [inputs, outputs] = [&inputs, &outputs].map(|all| all.iter().collect::<Vec<_>>());
        let once = cost::operator_seconds(&settings.cluster, &work.op, &inputs, &outputs);
        price.seconds += once * work.repeats as f64;
    }
    price
}

/// The primes whose product is `ranks`, smallest first.
pub fn primes(mut ranks: usize) -> Vec<usize> {
    let mut primes = Vec::new();
    while let Some(prime) = (2..=ranks).find(|&prime| ranks.is_multiple_of(prime)) {
        primes.push(prime);
        ranks /= prime;
    }
    primes
}

/// Every mesh of `ranks` that has so many axes, major first.
pub fn meshes(ranks: usize, axes: usize) -> Vec<Mesh> {
    if axes == 0 {
        return if ranks == 1 { vec![Mesh::new()] } else { Vec::new() };
    }
    let under = |size: usize| {
        let major = MeshAxis { stride: ranks / size, size };
        meshes(major.stride, axes - 1).into_iter().map(move |minor| [vec![major], minor].concat())
    };
    (2..=ranks).filter(|&size| ranks.is_multiple_of(size)).flat_map(under).collect()
}

/// The meshes on which the user's annotations lie: one for all if it has few axes, else their own.
pub fn annotated_meshes(network: &Network) -> Vec<Mesh> {
    const MOST_AXES: usize = 4;
    let mesh = |axes: &[MeshAxis]| -> Option<Mesh> {
        let edges = axes.iter().flat_map(|axis| [axis.stride, axis.period()]);
        let mut edges: Vec<_> = edges.chain([1, network.ranks]).collect();
        edges.sort_unstable();
        edges.dedup();
        let between = |pair: &[usize]| {
            let axis = MeshAxis { stride: pair[0], size: pair[1] / pair[0] };
            (axis.period() == pair[1]).then_some(axis)
        };
        edges
            .windows(2)
            .rev()
            .map(between)
            .collect::<Option<Mesh>>()
            .filter(|m| m.len() <= MOST_AXES)
    };
    let pins = (0..network.kinds.len()).filter_map(|kind| network.node(kind)?.pin.as_ref());
    let axes_of = |pin: &Arc<Pin>| pin.cuts.iter().flat_map(Cut::axes).copied().collect();
    let used: Vec<Vec<MeshAxis>> = pins.map(axes_of).collect();
    if let Some(common) = mesh(&used.concat()).filter(|_| !used.is_empty()) {
        return vec![common];
    }
    let mut seen = FxHashSet::default();
    used.iter().filter_map(|axes| mesh(axes)).filter(|mesh| seen.insert(mesh.clone())).collect()
}
