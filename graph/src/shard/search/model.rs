//! The cost of a plan, as a sum of tables over one or two choices each.
//!
//! A flow costs the route from its source's layout to its user's, and the route back for the
//! gradient. A value with several users passes through a hub, a choice of its own, so that users
//! who need the same layout share one route, as they do in the sharder.

use std::rc::Rc;
use std::sync::Arc;

use devices::ranks::{Cut, Layout, Pending};
use devices::{Reduction, TensorType};
use eager::{Fusion, Search, SearchMode};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::menu::{Menu, Offer, Price};
use super::network::{End, Flow, Network, Port, Subject, User, is_open_reshape};
use super::solver::{Cost, Order, Solutions, Tables, Term};
use crate::cost::{self, Delay};
use crate::shard::{Pin, Routes, Rule, batch_layout};
use crate::training::may_fuse;

/// How many seconds of penalty a second of unwanted traffic brings.
pub const PENALTY: f64 = 1e6;

pub struct Plan {
    /// One for each call.
    pub pins: Vec<Arc<Pin>>,
    pub price: Price,
}

pub struct Model {
    menus: Vec<Rc<Menu>>,
    prices: Vec<Vec<Price>>,
    /// The variables are the calls, and then the hubs.
    terms: Vec<Term>,
    order: Order,
}

/// A tensor in a layout, by its number in the [`Tariff`].
type State = usize;

/// What one end of a flow has under one choice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Side {
    value: State,
    settled: State,
    gradient: State,
}

/// The two ends of a route, by the numbers of their lists of sides, and what takes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Link {
    from: usize,
    to: usize,
    /// Whether one choice decides both ends.
    is_loop: bool,
    has_value: bool,
    has_gradient: bool,
    ends_at_weight: bool,
    is_unwanted: bool,
    repeats: usize,
}

/// The price of each route. It serves all the models of one network.
pub struct Tariff<'a> {
    network: &'a Network<'a>,
    settings: &'a Search,
    fusion: Fusion,
    /// How many weights have gradients.
    weights: usize,
    routes: Routes,
    states: Vec<(&'a TensorType, Layout)>,
    numbers: FxHashMap<(&'a TensorType, Layout), State>,
    delays: FxHashMap<(State, State), Delay>,
}

/// The links of a model, before they are priced.
#[derive(Default)]
struct Wiring {
    sizes: Vec<usize>,
    sides: Vec<Vec<Side>>,
    ends: FxHashMap<(*const Menu, End, bool, TensorType), usize>,
    hubs: FxHashMap<Vec<usize>, usize>,
    links: Vec<Link>,
    tables: FxHashMap<Link, usize>,
    terms: Vec<Term>,
}

impl Model {
    /// `None` if it would take more than `effort` steps to price and to solve.
    pub fn new(tariff: &mut Tariff, menus: Vec<Rc<Menu>>, effort: u64) -> Option<Self> {
        const STEPS_IN_A_PRICE: u64 = 100;
        let sizes = menus.iter().map(|menu| menu.offers.len()).collect();
        let mut wiring = Wiring { sizes, ..Wiring::default() };
        tariff.network.flows.iter().for_each(|flow| wiring.connect(tariff, &menus, flow));
        let Wiring { sizes, sides, links, mut terms, .. } = wiring;
        let order = Order::new(sizes, terms.iter().map(|term| &term.scope));
        let count = |at: usize| sides[at].len() as u64;
        let entries =
            |link: &Link| count(link.from) * if link.is_loop { 1 } else { count(link.to) };
        let pricing = links.iter().map(entries).sum::<u64>() * STEPS_IN_A_PRICE;
        if pricing.saturating_add(order.work) > effort {
            return None;
        }
        let mut prices: Vec<_> = links.iter().map(|link| tariff.table(link, &sides)).collect();
        let mut tables = FxHashMap::default();
        for (call, menu) in menus.iter().enumerate() {
            let table = *tables.entry(Rc::as_ptr(menu)).or_insert_with(|| {
                prices.push(menu.offers.iter().map(|offer| offer.price).collect());
                prices.len() - 1
            });
            terms.push(Term { scope: smallvec![call], table });
        }
        Some(Self { menus, prices, terms, order })
    }

    /// Every plan, in the order of `objective`, which must be linear.
    pub fn plans(&self, objective: &dyn Fn(&Price) -> f64) -> impl Iterator<Item = Plan> + use<'_> {
        let largest = |prices: &Vec<Price>| prices.iter().map(objective).fold(0.0, f64::max);
        let largest: Vec<f64> = self.prices.iter().map(largest).collect();
        let bound: f64 = self.terms.iter().map(|term| largest[term.table]).sum();
        let scale = 2f64.powi(60) / bound.max(1e-30);
        let mut tables = Tables::default();
        let rounded = |prices: &Vec<Price>| {
            tables.add(prices.iter().map(|price| (objective(price) * scale) as Cost).collect())
        };
        let ids: Vec<usize> = self.prices.iter().map(rounded).collect();
        let terms = self.terms.iter().map(|term| Term { table: ids[term.table], ..term.clone() });
        Solutions::new(&self.order, tables, terms).map(|values| self.plan(&values))
    }

    fn plan(&self, values: &[usize]) -> Plan {
        let mut price = Price::default();
        for Term { scope, table } in &self.terms {
            price += self.prices[*table][self.order.index(scope, values)];
        }
        let pins = self.menus.iter().zip(values).map(|(menu, &at)| menu.offers[at].pin.clone());
        Plan { pins: pins.collect(), price }
    }
}

impl Wiring {
    fn connect<'a>(&mut self, tariff: &mut Tariff<'a>, menus: &[Rc<Menu>], flow: &'a Flow) {
        let Flow { source, users, .. } = flow;
        let mut from = (source.call, self.end(tariff, menus, flow, *source, false));
        let ends = users.iter().map(|u| self.end(tariff, menus, flow, u.port, u.sends_gradient));
        let ends: Vec<usize> = ends.collect();
        let kind = &tariff.network.kinds[menus[source.call].kind];
        // Slices of what every rank has cost nothing, so there is nothing to share or to avoid.
        let is_everywhere = matches!(&kind.subject, Subject::Given(given) if given.is_replicated());
        let link = |users: &[User], ends_at_weight: bool| Link {
            from: 0,
            to: 0,
            is_loop: false,
            has_value: users.iter().any(|user| user.runs),
            has_gradient: users.iter().any(|user| user.sends_gradient),
            ends_at_weight,
            repeats: flow.repeats,
            is_unwanted: !is_everywhere && users.iter().any(|user| tariff.should_follow(user)),
        };
        let mut is_weight = matches!(source.end, End::Stores(_));
        if users.len() > 1 && !is_everywhere {
            let hub = (self.sizes.len(), self.hub(from.1, &ends));
            self.sizes.push(self.sides[hub.1].len());
            self.join(from, hub, link(users, is_weight));
            (from, is_weight) = (hub, false);
        }
        for (user, end) in users.iter().zip(ends) {
            self.join(from, (user.port.call, end), link(&[*user], is_weight));
        }
    }

    /// The number of the list that has the port's side under each of its call's offers.
    fn end<'a>(
        &mut self,
        tariff: &mut Tariff<'a>,
        menus: &[Rc<Menu>],
        flow: &'a Flow,
        Port { call, end }: Port,
        sends_gradient: bool,
    ) -> usize {
        let key = (Rc::as_ptr(&menus[call]), end, sends_gradient, flow.ty.clone());
        *self.ends.entry(key).or_insert_with(|| {
            let (network, menu) = (tariff.network, &menus[call]);
            let node =
                network.node(menu.kind).filter(|node| sends_gradient && !is_open_reshape(node));
            let rule = node.map(|node| Rule::of(network.graph, node, network.ranks));
            let side = |offer: &Offer| {
                let value = match end {
                    End::Makes(at) => offer.layouts.outputs[at].clone(),
                    End::Stores(at) => match offer.pin.stored.iter().find(|(of, _)| *of == at) {
                        Some((_, stored)) => stored.clone(),
                        None => offer.layouts.inputs[at].clone(),
                    },
                    End::Uses(at) => offer.layouts.inputs[at].clone(),
                    End::Returns(at) => offer.layouts.outputs[at].settled(),
                    End::ReturnsRows => batch_layout(network.ranks, flow.ty.rank()),
                };
                let pending = match (&rule, end) {
                    (Some(rule), End::Uses(at)) => owed_by_gradient(rule, &offer.pin.cuts, at),
                    _ => None,
                };
                let (settled, gradient) = (value.settled(), Layout { pending, ..value.clone() });
                let [value, settled, gradient] =
                    [value, settled, gradient].map(|layout| tariff.state(&flow.ty, layout));
                Side { value, settled, gradient }
            };
            self.sides.push(menu.offers.iter().map(side).collect());
            self.sides.len() - 1
        })
    }

    /// A hub can hold the value as its source makes it, or as any of its users needs it.
    fn hub(&mut self, source: usize, users: &[usize]) -> usize {
        *self.hubs.entry([&[source], users].concat()).or_insert_with_key(|ends| {
            let all = ends.iter().flat_map(|&end| &self.sides[end]);
            let mut seen = FxHashSet::default();
            let settled = all.map(|side| Side { value: side.settled, ..*side });
            let sides = settled.filter(|side| seen.insert(*side)).collect();
            self.sides.push(sides);
            self.sides.len() - 1
        })
    }

    /// Each end is a variable with its list of sides.
    fn join(&mut self, from: (usize, usize), to: (usize, usize), link: Link) {
        let link = Link { from: from.1, to: to.1, is_loop: from.0 == to.0, ..link };
        let table = *self.tables.entry(link).or_insert_with(|| {
            self.links.push(link);
            self.links.len() - 1
        });
        let scope = if link.is_loop { smallvec![from.0] } else { smallvec![from.0, to.0] };
        self.terms.push(Term { scope, table });
    }
}

/// Ranks that share an operand each find a part of its gradient.
fn owed_by_gradient(rule: &Rule, cuts: &[Cut], input: usize) -> Option<Pending> {
    let lacked =
        (0..cuts.len()).filter(|&factor| !rule.factors.inputs[input].contains(&Some(factor)));
    Pending::new(Reduction::Sum, lacked.fold(Cut::WHOLE, |over, factor| over.then(&cuts[factor])))
}

impl<'a> Tariff<'a> {
    pub fn new(network: &'a Network<'a>, settings: &'a Search, fusion: Fusion) -> Self {
        let is_trained = |flow: &&Flow| {
            matches!(flow.source.end, End::Stores(_)) && flow.users.iter().any(|u| u.sends_gradient)
        };
        Self {
            network,
            settings,
            fusion,
            weights: network.flows.iter().filter(is_trained).count(),
            routes: Routes::default(),
            states: Vec::new(),
            numbers: FxHashMap::default(),
            delays: FxHashMap::default(),
        }
    }

    /// Whether the settings ask this user to take the value as it is made.
    fn should_follow(&self, user: &User) -> bool {
        let End::Uses(input) = user.port.end else { return false };
        let network = self.network;
        let Some(node) = network.node(network.calls[user.port.call].kind) else { return false };
        let is_elementwise = || {
            let factors = Rule::of(network.graph, node, network.ranks).factors;
            !cost::is_product(&node.op) && factors.outputs.first() == factors.inputs.first()
        };
        // The defaults around a function that was given to `shard` must not reach into it.
        let spreads = self.settings.mode == SearchMode::Propagation
            && (node.is_interior || !network.keeps_defaults);
        spreads || (self.settings.elementwise_follows && input == 0 && is_elementwise())
    }

    fn state(&mut self, ty: &'a TensorType, layout: Layout) -> State {
        *self.numbers.entry((ty, layout)).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() - 1
        })
    }

    fn delay(&mut self, from: State, to: State) -> Delay {
        *self.delays.entry((from, to)).or_insert_with(|| {
            let ((ty, from), (_, to)) = (&self.states[from], &self.states[to]);
            let mut total = Delay::default();
            for step in &self.routes.between(ty, from, to).steps {
                let bytes = step.bytes as f64;
                let delay = cost::collective_delay(&self.settings.cluster, &step.collective, bytes);
                total.latency += delay.latency;
                total.transfer += delay.transfer;
            }
            total
        })
    }

    fn table(&mut self, link: &Link, sides: &[Vec<Side>]) -> Vec<Price> {
        let (from, to) = (&sides[link.from], &sides[link.to]);
        let price = |(from, to)| self.price(link, from, to);
        match link.is_loop {
            true => from.iter().zip(to).map(price).collect(),
            false => from.iter().flat_map(|a| to.iter().map(move |b| (a, b))).map(price).collect(),
        }
    }

    fn price(&mut self, link: &Link, from: &Side, to: &Side) -> Price {
        let mut price = Price::default();
        if link.has_value {
            price.seconds += self.delay(from.value, to.settled).seconds();
        }
        if link.has_gradient && to.gradient != from.gradient {
            let Delay { latency, transfer } = self.delay(to.gradient, from.settled);
            let (ty, layout) = &self.states[from.settled];
            if link.ends_at_weight
                && to.settled == from.settled
                && may_fuse(self.fusion, layout.slice_type(ty).bytes() as u64)
            {
                price.hoped = latency - latency / self.weights as f64;
            }
            price.seconds += transfer + latency - price.hoped;
        }
        price.seconds *= link.repeats as f64;
        if link.is_unwanted && from.settled != to.settled {
            // A slice sends nothing, so the way back counts too.
            let there = self.delay(from.settled, to.settled).seconds();
            price.penalty = PENALTY * (there + self.delay(to.settled, from.settled).seconds());
        }
        price
    }
}
