//! Chooses the cuts that the user left open, and pins them for the sharder.
//!
//! A model of the whole step proposes plans, best first. Each is then really compiled, and judged
//! by the same estimate and the same peak that `explain` shows. So a plan that is given fits.
//!
//! `network` and `burden` read the graph, `menu` lists each call's choices, `model` prices them,
//! `solver` minimises, and `propose` decides which models to make.

mod burden;
mod menu;
mod model;
mod network;
mod propose;
mod solver;

use std::hash::BuildHasher;

use devices::{Error, Result, error};
use eager::{Parallel, ParallelMode, Search, SearchMode};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Graph;
use crate::report::{Judge, Memory, words};
use menu::Price;
use model::{PENALTY, Plan};
use network::Network;
use propose::Proposer;

/// How many plans are looked at, in order, for one that compiles to something better.
const MOST_PLANS: usize = 50_000;
/// How often the range of the price of memory is halved.
const BISECTIONS: usize = 9;

/// Gives `graph` with the cuts of its forward operators pinned, if the context asks for a search.
pub fn pin(graph: Graph, parallel: &Parallel, judge: Judge) -> Result<Graph> {
    let (mut settings, is_auto) = (parallel.search, parallel.mode == ParallelMode::Auto);
    let has_interior = || graph.nodes.iter().any(|node| node.is_interior);
    if !is_auto && !(parallel.shards() && (settings.propagates || has_interior())) {
        return Ok(graph);
    }
    let network = Network::new(&graph, parallel.stage_ranks(), !is_auto && !settings.propagates);
    let annotated = menu::annotated_meshes(&network);
    if settings.propagates || !is_auto {
        settings.mode = SearchMode::Propagation;
    }
    if settings.mode == SearchMode::Propagation {
        match annotated.is_empty() {
            true if is_auto => settings.mode = SearchMode::Dynamic,
            true => return Ok(graph),
            false => settings.uses_all_ranks = false,
        }
    }
    let mut proposer = Proposer::new(&network, &settings, parallel.training.fusion, annotated);
    let fastest = proposer.best(0.0);
    if !is_auto {
        return Ok(network.pinned(&fastest[0].pins));
    }
    let mut trials = Trials::new(&network, &settings, judge);
    trials.run(&mut proposer, fastest)?;
    trials.winner()
}

/// The plans that were compiled.
struct Trials<'a> {
    network: &'a Network<'a>,
    settings: &'a Search,
    judge: Judge<'a>,
    /// Whether each fits, by its fingerprint.
    tried: FxHashMap<u64, bool>,
    /// The best plan that fits, with its seconds and its penalty.
    best: Option<(f64, Graph)>,
    smallest: Option<Memory>,
    /// The most by which the model overstated a plan.
    overstated: Price,
    met_the_limit: bool,
}

impl<'a> Trials<'a> {
    fn new(network: &'a Network<'a>, settings: &'a Search, judge: Judge<'a>) -> Self {
        let (tried, overstated) = Default::default();
        let (best, smallest) = (None, None);
        Self { network, settings, judge, tried, best, smallest, overstated, met_the_limit: false }
    }

    fn run(&mut self, proposer: &mut Proposer, fastest: Vec<Plan>) -> Result<()> {
        let Price { seconds, held, touched, .. } = fastest[0].price;
        let nodes = self.network.graph.nodes.len().max(1);
        self.try_in_order(fastest.into_iter(), (10_000 / nodes).max(2))?;
        if self.met_the_limit {
            let fair_rent = seconds.max(1e-12) / (held + touched / nodes as f64).max(1.0);
            self.trade_time_for_memory(proposer, fair_rent)?;
        }
        // The larger a graph, the longer a trial takes, and the less a few can find.
        let patience = if self.met_the_limit { 2_000_000 } else { 200_000 };
        let trials = (patience / nodes / nodes).min(4096);
        if let Some(plans) = (trials > 1).then(|| proposer.all()).flatten() {
            self.try_in_order(plans.take(MOST_PLANS.min(trials * 64)), trials)?;
        }
        Ok(())
    }

    /// Tries `plans`, which are in order of cost, until none that is left can be better.
    fn try_in_order(&mut self, plans: impl Iterator<Item = Plan>, most: usize) -> Result<()> {
        let (most, slack) = (self.tried.len() + most, 1.0 + self.settings.tolerance.0.max(1e-9));
        for plan in plans {
            let at_least = plan.price.seconds - self.overstated.seconds + plan.price.penalty;
            let is_beaten = self.best.as_ref().is_some_and(|(best, _)| *best <= at_least * slack);
            if is_beaten || self.tried.len() >= most {
                break;
            }
            let may_fit =
                plan.price.held - self.overstated.held <= self.settings.cluster.memory as f64;
            if may_fit || self.tried.is_empty() {
                self.try_plan(&plan)?;
            }
        }
        Ok(())
    }

    /// Finds the least rent of memory at which the best plan fits.
    fn trade_time_for_memory(&mut self, proposer: &mut Proposer, fair_rent: f64) -> Result<()> {
        let (mut low, mut high) = (fair_rent / 1e3, fair_rent * 1e3 * PENALTY);
        let mut fits_at = |rent: f64| self.try_plan(&proposer.best(rent)[0]);
        // The model's smallest plan need not be the smallest in fact, so a miss here is not final.
        fits_at(high)?;
        for _ in 0..BISECTIONS {
            let rent = (low * high).sqrt();
            *(if fits_at(rent)? { &mut high } else { &mut low }) = rent;
        }
        Ok(())
    }

    /// Whether the plan fits.
    fn try_plan(&mut self, plan: &Plan) -> Result<bool> {
        let fingerprint = FxBuildHasher.hash_one(&plan.pins);
        if let Some(&fits) = self.tried.get(&fingerprint) {
            return Ok(fits);
        }
        let graph = self.network.pinned(&plan.pins);
        let report = (self.judge)(graph.clone())?;
        let (estimate, memory) = (report.estimate, report.memory().clone());
        let overstated = &mut self.overstated;
        overstated.seconds = overstated.seconds.max(plan.price.seconds - estimate.seconds());
        overstated.held = overstated.held.max(plan.price.held - memory.peak() as f64);
        let (fits, score) = (
            memory.peak() <= self.settings.cluster.memory,
            estimate.seconds() + plan.price.penalty,
        );
        self.met_the_limit |= !fits;
        if fits && self.best.as_ref().is_none_or(|(best, _)| score < *best) {
            self.best = Some((score, graph));
        }
        if self.smallest.as_ref().is_none_or(|smallest| memory.peak() < smallest.peak()) {
            self.smallest = Some(memory);
        }
        self.tried.insert(fingerprint, fits);
        Ok(fits)
    }

    fn winner(self) -> Result<Graph> {
        let smallest = self.smallest.as_ref().expect("a plan was tried");
        self.best.map(|(_, graph)| graph).ok_or_else(|| too_large(smallest, self.settings))
    }
}

fn too_large(smallest: &Memory, settings: &Search) -> Error {
    let (limit, peak) = (words::size(settings.cluster.memory), words::size(smallest.peak()));
    let peak = if peak == limit {
        format!("{} more", words::size(smallest.peak() - settings.cluster.memory))
    } else {
        peak
    };
    let largest = smallest.largest.as_ref();
    let culprit =
        largest.map(|tensor| format!(". Its largest tensor is {tensor}")).unwrap_or_default();
    let remedy = match smallest.activations > smallest.peak() / 2 {
        true => "a smaller batch, gradient accumulation or recompute",
        false => "more ranks, pipeline stages or enable_parallel_optimizer=True",
    };
    error!(
        Runtime,
        "no plan was found that fits in {limit} a rank. The smallest needs {peak}: {smallest}{culprit}"
    )
    .with_help(format!("try {remedy}, or state more memory in the cluster"))
    .at(largest.and_then(|tensor| tensor.source.as_ref()))
}
