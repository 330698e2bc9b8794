//! Decides over which meshes to search, and gives the best plans of their models.
//!
//! A small graph gets one model in which every prime factor of the ranks is an axis of its own, so
//! that it holds every `shard` tuple. A large one gets a model for each mesh of two axes, and the
//! plan that repeated halving finds.

use devices::ranks::MeshAxis;
use eager::{Fusion, Search, SearchMode};

use super::menu::{self, Mesh, Price};
use super::model::{Model, Plan, Tariff};
use super::network::Network;

/// The steps that may go into one model of all meshes at once: about a tenth of a second.
const EFFORT: u64 = 10_000_000;
const MOST_AXES: usize = 4;
/// Longer menus for a matrix product are not even listed.
const MOST_OFFERS: usize = 1024;

type Objective<'a> = &'a dyn Fn(&Price) -> f64;

pub struct Proposer<'a> {
    network: &'a Network<'a>,
    settings: &'a Search,
    tariff: Tariff<'a>,
    models: Vec<Model>,
    halves: bool,
}

impl<'a> Proposer<'a> {
    /// `annotated` are the meshes of the user's own strategies.
    pub fn new(
        network: &'a Network<'a>,
        settings: &'a Search,
        fusion: Fusion,
        annotated: Vec<Mesh>,
    ) -> Self {
        let tariff = Tariff::new(network, settings, fusion);
        let mut proposer = Self { network, settings, tariff, models: Vec::new(), halves: false };
        match settings.mode {
            SearchMode::Recursive => proposer.halves = true,
            SearchMode::Propagation => proposer.add_each(annotated),
            SearchMode::Dynamic => proposer.add_finest(&annotated),
        }
        proposer
    }

    fn add_finest(&mut self, annotated: &[Mesh]) {
        let ranks = self.network.ranks;
        let primes = menu::primes(ranks).len();
        let with_axes = |axes: usize| {
            let mut meshes = menu::meshes(ranks, axes);
            meshes.extend(annotated.iter().filter(|mesh| mesh.len() > axes).cloned());
            meshes
        };
        let fits = |axes: &usize| {
            let meshes = with_axes(*axes);
            meshes.len() * 4usize.pow(*axes as u32) <= MOST_OFFERS && self.add(&meshes, EFFORT)
        };
        let joint = (2..=primes.min(MOST_AXES)).rev().find(fits);
        if joint.is_none() {
            self.add_each(with_axes(primes.min(2)));
        }
        self.halves = primes > 1 && joint != Some(primes);
    }

    fn add_each(&mut self, meshes: Vec<Mesh>) {
        for mesh in meshes {
            self.add(&[mesh], u64::MAX);
        }
    }

    /// Whether the model was within the `effort`.
    fn add(&mut self, meshes: &[Mesh], effort: u64) -> bool {
        let menus = menu::menus(self.network, self.settings, meshes, None);
        Model::new(&mut self.tariff, menus, effort).map(|model| self.models.push(model)).is_some()
    }

    /// Good plans, best first, if a byte of memory is worth `rent` seconds.
    pub fn best(&mut self, rent: f64) -> Vec<Plan> {
        let calls = self.network.calls.len().max(1) as f64;
        let hopeful = |price: &Price| {
            price.seconds + price.penalty + rent * (price.held + price.touched / calls)
        };
        let mut plans = self.best_by(&hopeful);
        // A plan with few all-reduces of gradients gains less from fusing them than it hopes.
        let matters = |plan: &Plan| plan.price.hoped > 0.01 * plan.price.seconds;
        if rent == 0.0 && plans.iter().any(matters) {
            plans.extend(self.best_by(&|price| hopeful(price) + price.hoped));
        }
        plans.sort_by(|a, b| hopeful(&a.price).total_cmp(&hopeful(&b.price)));
        plans
    }

    /// Every plan in order of time, if one model holds them all.
    pub fn all(&self) -> Option<impl Iterator<Item = Plan>> {
        let [model] = &self.models[..] else { return None };
        Some(model.plans(&|price| price.seconds + price.penalty))
    }

    fn best_by(&mut self, objective: Objective) -> Vec<Plan> {
        let halved = self.halves.then(|| self.by_halving(objective)).flatten();
        self.models.iter().filter_map(|model| model.plans(objective).next()).chain(halved).collect()
    }

    /// Gives out one prime factor of the ranks at a time, the major axis first.
    fn by_halving(&mut self, objective: Objective) -> Option<Plan> {
        let (mut plan, mut stride) = (None::<Plan>, self.network.ranks);
        for size in menu::primes(stride).into_iter().chain((stride == 1).then_some(1)) {
            stride /= size;
            let (mesh, base) =
                (vec![MeshAxis { stride, size }], plan.as_ref().map(|p| &p.pins[..]));
            let menus = menu::menus(self.network, self.settings, &[mesh], base);
            plan = Model::new(&mut self.tariff, menus, u64::MAX)?.plans(objective).next();
        }
        plan
    }
}
