//! Finds the strategies that would remove a costly change of layout.
//!
//! Advice is never a guess: the program is compiled again with those strategies, and the advice is
//! given only if the change is then gone and the step is estimated to be faster.

use std::sync::Arc;

use devices::ranks::{Cut, Layout};
use devices::{Result, Source, TensorType};
use eager::{ParallelMode, Phase, Strategy};
use ops::{Dims, Op, Operator};

use super::words::{folded, without_numbers};
use super::{CollectiveReport, Judge, Report};
use crate::Graph;
use crate::ir::{Id, Node};
use crate::shard::{Cause, Pin, Reason, Rule, reshape, search};

/// A change is costly if it takes this share of the step. Its gradient's takes about as much again.
const COSTLY: f64 = 0.005;
const MOST_ADVICE: usize = 3;
/// How many operators in a row one piece of advice may annotate.
const LONGEST_CHAIN: usize = 8;
/// How many nodes may be compiled in all, though never fewer graphs than `FEWEST_TRIALS`.
const PATIENCE: usize = 60_000;
const FEWEST_TRIALS: usize = 4;

pub struct Advice {
    /// The collectives' kinds, the line that they are charged to, and why they are there.
    pub kinds: Vec<&'static str>,
    pub source: Option<Source>,
    pub reason: String,
    /// What they send in all.
    pub bytes: u64,
    pub annotations: Vec<Suggestion>,
    /// By the estimate, and with the backward pass.
    pub saved_seconds: f64,
}

/// A strategy for one operator, and for its likes in the other layers.
pub struct Suggestion {
    pub operator: &'static str,
    /// With `*` for the numbers of layers.
    pub scope: String,
    pub source: Option<Source>,
    pub strategy: Strategy,
    position: usize,
    pin: Arc<Pin>,
}

/// Which side of a change gives way.
#[derive(Clone, Copy)]
enum Side {
    Consumer,
    Producer,
}

/// The collectives that do one change, in all layers.
struct Change<'a> {
    reason: &'a Reason,
    collectives: Vec<&'a CollectiveReport>,
}

/// What tells a change from the others, in any compiled form of one trace.
type Key<'a> = (Option<Likeness<'a>>, Option<Likeness<'a>>);
type Likeness<'a> = (&'a Op, &'a Option<Source>, Vec<&'a TensorType>, Option<&'a Pin>, String);

struct Adviser<'a> {
    traced: &'a Graph,
    report: &'a Report,
    judge: Judge<'a>,
    trials_left: usize,
}

pub fn advise(traced: &Graph, report: &Report, judge: Judge) -> Result<Vec<Advice>> {
    let trials_left = (PATIENCE / traced.nodes.len().max(1)).clamp(FEWEST_TRIALS, 64);
    let mut adviser = Adviser { traced, report, judge, trials_left };
    let mut changes = adviser.changes(report);
    changes.retain(|change| change.seconds() >= COSTLY * report.estimate.seconds());
    changes.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let mut all = Vec::new();
    while let Some(change) = changes.pop().filter(|_| all.len() < MOST_ADVICE) {
        let [one, other] =
            [Side::Consumer, Side::Producer].map(|side| adviser.remove(&change, side));
        let remedies = one?.into_iter().chain(other?);
        let best =
            remedies.min_by(|a, b| a.1.estimate.seconds().total_cmp(&b.1.estimate.seconds()));
        let Some((annotations, after)) = best else { continue };
        let left: Vec<Key> =
            adviser.changes(&after).iter().map(|c| adviser.key(c.reason)).collect();
        changes.retain(|other| left.contains(&adviser.key(other.reason)));
        let first = change.collectives[0];
        let kinds = folded(&change.collectives, |c| c.kind).iter().map(|all| all[0].kind).collect();
        all.push(Advice {
            kinds,
            source: first.place.origin.source.clone(),
            reason: first.reason.clone(),
            bytes: change.collectives.iter().map(|c| c.bytes).sum(),
            annotations,
            saved_seconds: report.estimate.seconds() - after.estimate.seconds(),
        });
    }
    Ok(all)
}

/// The seconds saved if the user's strategies spread, in place of the defaults between them.
pub fn saved_by_propagation(traced: &Graph, report: &Report, judge: Judge) -> Result<Option<f64>> {
    let (mut parallel, before) = (report.context.parallel, report.estimate.seconds());
    let changes = Adviser { traced, report, judge, trials_left: 0 }.changes(report);
    let moving: f64 = changes.iter().map(Change::seconds).sum();
    if parallel.mode == ParallelMode::Auto
        || parallel.search.propagates
        || moving <= COSTLY * before
    {
        return Ok(None);
    }
    parallel.search.propagates = true;
    let after = judge(search::pin(traced.clone(), &parallel, judge)?)?;
    let saved = before - after.estimate.seconds();
    Ok((saved > COSTLY * before && after.memory().peak() <= memory_limit(report)).then_some(saved))
}

/// Advice must not make a plan that fits too large, nor one that does not fit larger.
fn memory_limit(report: &Report) -> u64 {
    report.memory().peak().max(report.context.parallel.search.cluster.memory)
}

impl Change<'_> {
    fn seconds(&self) -> f64 {
        self.collectives.iter().map(|collective| collective.place.seconds).sum()
    }
}

impl<'a> Adviser<'a> {
    /// The forward pass's. The backward pass's mirror them.
    fn changes<'r>(&self, report: &'r Report) -> Vec<Change<'r>> {
        let moves = report.collectives.iter().filter_map(|collective| {
            let reason = collective.inserted.as_deref().filter(|why| why.cause == Cause::Moves)?;
            (collective.place.origin.phase == Phase::Forward).then_some((reason, collective))
        });
        let change = |all: Vec<(&'r Reason, _)>| Change {
            reason: all[0].0,
            collectives: all.into_iter().map(|(_, collective)| collective).collect(),
        };
        folded(moves, |(reason, _)| self.key(reason)).into_iter().map(change).collect()
    }

    fn key(&self, Reason { producer, consumer, .. }: &Reason) -> Key<'a> {
        let [producer, consumer] = [producer, consumer]
            .map(|party| party.as_ref().map(|party| self.likeness(party.position)));
        (producer, consumer)
    }

    /// Nodes are alike if one line of the user's would annotate them all.
    fn likeness(&self, position: usize) -> Likeness<'a> {
        let node = &self.traced.nodes[position];
        let types = self.traced.types_of(&node.inputs).into_vec();
        (
            &node.op,
            &node.origin.source,
            types,
            node.pin.as_deref(),
            without_numbers(&node.origin.scope, '/'),
        )
    }

    /// Makes one side give way. If the change only moves on to the next operator, that one does too.
    fn remove(&mut self, change: &Change, side: Side) -> Result<Option<(Vec<Suggestion>, Report)>> {
        let known: Vec<Key> =
            self.changes(self.report).iter().map(|c| self.key(c.reason)).collect();
        let (mut suggestions, mut reason) = (Vec::<Suggestion>::new(), change.reason.clone());
        let mut best: Option<(usize, Report)> = None;
        while suggestions.len() < LONGEST_CHAIN && self.trials_left > 0 {
            let is_new = |new: &Suggestion| {
                suggestions
                    .iter()
                    .all(|old| self.likeness(old.position) != self.likeness(new.position))
            };
            let Some(suggestion) = self.suggest(&reason, side).filter(is_new) else { break };
            suggestions.push(suggestion);
            self.trials_left -= 1;
            let after = (self.judge)(self.annotated(&suggestions))?;
            let changes = self.changes(&after);
            let is_gone = changes.iter().all(|c| self.key(c.reason) != self.key(change.reason));
            let is_new = |c: &&Change| !known.contains(&self.key(c.reason));
            let next =
                changes.iter().filter(is_new).max_by(|a, b| a.seconds().total_cmp(&b.seconds()));
            let next = next.map(|change| change.reason.clone());
            let to_beat = best.as_ref().map_or(self.report, |(_, best)| best).estimate.seconds();
            if is_gone
                && after.estimate.seconds() < to_beat * 0.999
                && after.memory().peak() <= memory_limit(self.report)
            {
                best = Some((suggestions.len(), after));
            }
            let Some(next) = next else { break };
            reason = next;
        }
        Ok(best.map(|(count, after)| (suggestions.drain(..count).collect(), after)))
    }

    fn annotated(&self, suggestions: &[Suggestion]) -> Graph {
        let mut graph = self.traced.clone();
        for Suggestion { position, pin, source, .. } in suggestions {
            let likeness = self.likeness(*position);
            for (at, node) in graph.nodes.iter_mut().enumerate() {
                let is_near = node.origin.phase == Phase::Forward && node.origin.source == *source;
                if is_near && self.likeness(at) == likeness {
                    node.pin = Some(pin.clone());
                }
            }
        }
        graph
    }

    fn rule(&self, node: &'a Node) -> Rule<'a> {
        Rule::of(self.traced, node, self.report.context.parallel.stage_ranks())
    }

    /// The strategy under which one side has the value as the other side has it.
    fn suggest(&self, reason: &Reason, side: Side) -> Option<Suggestion> {
        let (position, index, layout) = match side {
            Side::Consumer => {
                self.user_of(reason.value, reason.consumer.as_ref()?.position, &reason.from)?
            }
            Side::Producer => self.maker_of(reason.value, &reason.to)?,
        };
        let rule = self.rule(&self.traced.nodes[position]);
        let dims = match side {
            Side::Consumer => &rule.factors.inputs[index],
            Side::Producer => &rule.factors.outputs[index],
        };
        let cuts = tuple_cuts(&rule, dims, &layout)?;
        let mut inputs = rule.tuple(&cuts);
        if let Some(unlisted) =
            rule.factors.unlisted.or(matches!(rule.node.op, Op::Dropout(_)).then_some(1))
        {
            inputs.remove(unlisted);
        }
        Some(Suggestion {
            operator: rule.node.op.name(),
            scope: without_numbers(&rule.node.origin.scope, '/'),
            source: rule.node.origin.source.clone(),
            strategy: Strategy { inputs, outputs: None },
            position,
            pin: Arc::new(Pin::new(cuts)),
        })
    }

    /// The first operator from `id` on that takes a strategy, with its operand and that one's
    /// layout. Reshapes and casts lie between `id` and the node at `consumer`, or after it.
    fn user_of(
        &self,
        mut id: Id,
        consumer: usize,
        layout: &Layout,
    ) -> Option<(usize, usize, Layout)> {
        let (nodes, mut layout) = (&self.traced.nodes, layout.settled());
        loop {
            let reads = |at: &usize| {
                nodes[*at].origin.phase == Phase::Forward && nodes[*at].inputs.contains(&id)
            };
            let mut nearest = (0..=consumer).rev().chain(consumer..nodes.len());
            let rule = self.rule(&nodes[nearest.find(reads)?]);
            let index = rule.node.inputs.iter().position(|&input| input == id)?;
            if !rule.factors.follows {
                return Some((self.position_of(rule.node.outputs[0])?, index, layout));
            }
            layout = match rule.node.op {
                Op::Reshape(_) => {
                    reshape::carry(&rule.inputs[0].shape, &rule.outputs[0].shape, &layout)?
                }
                _ => rule
                    .layouts(&rule.adopt([(&rule.factors.inputs[index], &layout)]))
                    .outputs
                    .pop()?,
            };
            id = rule.node.outputs[0];
        }
    }

    /// As [`Self::user_of`], against the flow.
    fn maker_of(&self, mut id: Id, layout: &Layout) -> Option<(usize, usize, Layout)> {
        let mut layout = layout.clone();
        loop {
            let position = self.position_of(id)?;
            let rule = self.rule(&self.traced.nodes[position]);
            let index = rule.node.outputs.iter().position(|&output| output == id)?;
            if !rule.factors.follows {
                return Some((position, index, layout));
            }
            id = *rule.node.inputs.first()?;
            layout = match rule.node.op {
                Op::Reshape(_) => {
                    reshape::carry(&rule.outputs[0].shape, &rule.inputs[0].shape, &layout)?
                }
                _ => rule
                    .layouts(&rule.adopt([(&rule.factors.outputs[index], &layout)]))
                    .inputs
                    .remove(0),
            };
        }
    }

    fn position_of(&self, id: Id) -> Option<usize> {
        self.traced.nodes.iter().position(|node| node.outputs.contains(&id))
    }
}

/// Cuts that a `shard` tuple can state, under which `dims` have `layout`. Of those, the ones that
/// use most ranks.
fn tuple_cuts(rule: &Rule, dims: &Dims, layout: &Layout) -> Option<Vec<Cut>> {
    let mut all = vec![Vec::new()];
    for factor in 0..rule.count() {
        let given =
            dims.iter().position(|&of| of == Some(factor)).map(|dim| layout.cuts[dim].count());
        let is_allowed = |count: &usize| {
            given.is_none_or(|given| given == *count)
                && (*count == 1 || !rule.factors.guarded.contains(&factor))
                && rule.divides(factor, *count)
        };
        let longer = |counts: &Vec<usize>| {
            let (counts, spare) = (counts.clone(), rule.ranks / counts.iter().product::<usize>());
            let divisors = (1..=spare).filter(move |&count| spare.is_multiple_of(count));
            divisors.filter(is_allowed).map(move |count| [&counts[..], &[count]].concat())
        };
        all = all.iter().flat_map(longer).collect();
    }
    let has_layout = |cuts: &Vec<Cut>| {
        let mut pairs = dims.iter().zip(&layout.cuts);
        pairs.all(|(factor, cut)| factor.map_or(cut.is_whole(), |factor| cuts[factor] == *cut))
    };
    let fitting = all.iter().map(|counts| rule.mesh(counts)).filter(has_layout);
    fitting.max_by_key(|cuts| cuts.iter().map(Cut::count).product::<usize>())
}
