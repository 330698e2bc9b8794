//! Minimises a sum of tables over a few variables each, by eliminating one variable at a time.
//!
//! Equal tables are stored once and an elimination is done once for equal operands, so the layers
//! of a deep network cost little more than one. The result is exact unless a variable meets so
//! many others that its table would pass [`MOST_ENTRIES`]; then its terms are eliminated in parts.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

const MOST_ENTRIES: u64 = 1 << 20;

/// Whole numbers, so that equal sums are equal whatever their order.
pub type Cost = i64;
pub type Scope = SmallVec<[usize; 3]>;

/// A cost for each joint value of the variables in `scope`, of which the last varies fastest.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Term {
    pub scope: Scope,
    pub table: usize,
}

#[derive(Default)]
pub struct Tables {
    costs: Vec<Rc<[Cost]>>,
    ids: FxHashMap<Rc<[Cost]>, usize>,
}

impl Tables {
    /// Only differences matter, and without its least entry a table recurs from layer to layer.
    pub fn add(&mut self, mut costs: Vec<Cost>) -> usize {
        let least = costs.iter().copied().min().unwrap_or(0);
        costs.iter_mut().for_each(|cost| *cost -= least);
        *self.ids.entry(costs.into()).or_insert_with_key(|costs| {
            self.costs.push(costs.clone());
            self.costs.len() - 1
        })
    }
}

/// The order of elimination: always the variable whose table is smallest.
pub struct Order {
    sizes: Vec<usize>,
    variables: Vec<usize>,
    /// How many entries all the eliminations would fill if none were alike.
    pub work: u64,
}

impl Order {
    /// `sizes` says how many values each variable can take.
    pub fn new<'a>(sizes: Vec<usize>, scopes: impl Iterator<Item = &'a Scope>) -> Self {
        let mut neighbours = vec![BTreeSet::new(); sizes.len()];
        for scope in scopes {
            let free = || scope.iter().copied().filter(|&variable| sizes[variable] > 1);
            free().for_each(|variable| neighbours[variable].extend(free()));
        }
        let size = |around: &BTreeSet<usize>| entries(&sizes, around.iter().take(64));
        let mut current: Vec<u64> = neighbours.iter().map(size).collect();
        let mut waiting: BTreeSet<_> = current.iter().copied().zip(0..).collect();
        let (mut variables, mut work) = (Vec::new(), 0u64);
        while let Some((filled, variable)) = waiting.pop_first() {
            variables.push(variable);
            work = work.saturating_add(filled);
            let mut around = std::mem::take(&mut neighbours[variable]);
            around.remove(&variable);
            for &other in &around {
                neighbours[other].remove(&variable);
                if filled <= MOST_ENTRIES {
                    neighbours[other].extend(&around);
                }
                waiting.remove(&(current[other], other));
                current[other] = size(&neighbours[other]);
                waiting.insert((current[other], other));
            }
        }
        Self { sizes, variables, work }
    }

    /// Where a table over `scope` has the entry for `values`.
    pub fn index(&self, scope: &Scope, values: &[usize]) -> usize {
        scope.iter().fold(0, |index, &variable| index * self.sizes[variable] + values[variable])
    }
}

fn entries<'a>(sizes: &[usize], scope: impl IntoIterator<Item = &'a usize>) -> u64 {
    scope.into_iter().fold(1, |product, &at| product.saturating_mul(sizes[at] as u64))
}

/// Every assignment of the variables, cheapest first.
pub struct Solutions<'a> {
    order: &'a Order,
    tables: Tables,
    /// For each place in the order, the terms that its variable is the first to leave.
    buckets: Vec<Vec<Term>>,
    waiting: BinaryHeap<Reverse<Detour>>,
    /// The solution that was given last, whose own detours are not listed yet.
    last: Option<(Detour, Rc<[usize]>)>,
}

/// A solution that agrees with `base` above `place`, takes the `nth` best value there, and the
/// best ones below.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Detour {
    /// What it costs beyond the best solution.
    excess: Cost,
    place: usize,
    nth: usize,
    base: Rc<[usize]>,
}

impl<'a> Solutions<'a> {
    pub fn new(order: &'a Order, mut tables: Tables, terms: impl Iterator<Item = Term>) -> Self {
        let Order { sizes, variables, .. } = order;
        let mut places = vec![0; sizes.len()];
        variables.iter().enumerate().for_each(|(place, &variable)| places[variable] = place);
        let mut buckets = vec![Vec::new(); sizes.len()];
        let file = |buckets: &mut Vec<Vec<Term>>, mut term: Term| {
            term.scope.retain(|variable| sizes[*variable] > 1);
            if let Some(first) = term.scope.iter().map(|&variable| places[variable]).min() {
                buckets[first].push(term);
            }
        };
        terms.for_each(|term| file(&mut buckets, term));
        let mut done = FxHashMap::default();
        for (place, &variable) in variables.iter().enumerate() {
            for (mut scope, mut terms) in parts(sizes, &buckets[place]) {
                scope.retain(|other| *other != variable);
                scope.sort_unstable();
                let joint: Scope = scope.iter().copied().chain([variable]).collect();
                for name in terms.iter_mut().flat_map(|term| &mut term.scope) {
                    *name = joint.iter().position(|other| other == name).expect("it is in scope");
                }
                let shape: Scope = joint.iter().map(|&variable| sizes[variable]).collect();
                let table = *done.entry((shape, terms)).or_insert_with_key(|(shape, terms)| {
                    tables.add(least_over_last(&tables, shape, terms))
                });
                file(&mut buckets, Term { scope, table });
            }
        }
        let best =
            Detour { excess: 0, place: sizes.len(), nth: 0, base: vec![0; sizes.len()].into() };
        Self { order, tables, buckets, waiting: [Reverse(best)].into(), last: None }
    }

    /// The values of the variable at `place` with their costs, cheapest first, given those above.
    fn ranked(&self, place: usize, values: &[usize]) -> Vec<(Cost, usize)> {
        let (sizes, variable) = (&self.order.sizes, self.order.variables[place]);
        let entry = |term: &Term, value: usize| {
            let digit = |other: usize| if other == variable { value } else { values[other] };
            let index = term.scope.iter().fold(0, |index, &at| index * sizes[at] + digit(at));
            self.tables.costs[term.table][index]
        };
        let total = |value| self.buckets[place].iter().map(|term| entry(term, value)).sum();
        let mut ranked: Vec<_> = (0..sizes[variable]).map(|value| (total(value), value)).collect();
        ranked.sort_unstable();
        ranked
    }

    /// Lists the detour that takes the next value after `from`'s.
    fn offer_next(&mut self, from: Detour) {
        if let [(taken, _), (next, _), ..] = self.ranked(from.place, &from.base)[from.nth..] {
            let excess = from.excess + next - taken;
            self.waiting.push(Reverse(Detour { excess, nth: from.nth + 1, ..from }));
        }
    }
}

impl Iterator for Solutions<'_> {
    type Item = Rc<[usize]>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some((detour, base)) = self.last.take() {
            for place in 0..detour.place {
                self.offer_next(Detour { place, nth: 0, base: base.clone(), ..detour });
            }
            if detour.nth > 0 {
                self.offer_next(detour);
            }
        }
        let Reverse(detour) = self.waiting.pop()?;
        let mut values = detour.base.to_vec();
        for (place, &variable) in
            self.order.variables.iter().enumerate().take(detour.place + 1).rev()
        {
            let nth = if place == detour.place { detour.nth } else { 0 };
            values[variable] = self.ranked(place, &values)[nth].1;
        }
        Some(self.last.insert((detour, values.into())).1.clone())
    }
}

/// Packs terms into groups, each with its joint scope, whose tables are not too large.
fn parts(sizes: &[usize], terms: &[Term]) -> Vec<(Scope, Vec<Term>)> {
    let mut parts: Vec<(Scope, Vec<Term>)> = Vec::new();
    for term in terms {
        let joined = |scope: &Scope| -> Scope {
            let new = term.scope.iter().filter(|variable| !scope.contains(variable));
            scope.iter().chain(new).copied().collect()
        };
        match parts.iter_mut().find(|(scope, _)| entries(sizes, &joined(scope)) <= MOST_ENTRIES) {
            Some((scope, members)) => {
                *scope = joined(scope);
                members.push(term.clone());
            }
            None => parts.push((term.scope.clone(), vec![term.clone()])),
        }
    }
    parts
}

/// The least sum of `terms`, whose scopes number the axes of `shape`, along its last axis.
fn least_over_last(tables: &Tables, shape: &[usize], terms: &[Term]) -> Vec<Cost> {
    let (&size, kept) = shape.split_last().expect("a variable is eliminated");
    let strides_of = |term: &Term| {
        let (mut strides, mut stride) = (vec![0; shape.len()], 1);
        for &axis in term.scope.iter().rev() {
            strides[axis] += stride;
            stride *= shape[axis];
        }
        strides
    };
    let strides: Vec<_> = terms.iter().map(strides_of).collect();
    let (mut digits, mut row) = (vec![0; kept.len()], vec![0; size]);
    let least = |_| {
        row.fill(0);
        for (term, strides) in terms.iter().zip(&strides) {
            let start: usize = digits.iter().zip(strides).map(|(digit, step)| digit * step).sum();
            let costs = tables.costs[term.table][start..].iter().step_by(strides[kept.len()]);
            row.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
        }
        for (digit, size) in digits.iter_mut().zip(kept).rev() {
            *digit = (*digit + 1) % size;
            if *digit > 0 {
                break;
            }
        }
        row.iter().copied().min().unwrap_or(0)
    };
    (0..kept.iter().product()).map(least).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    type Problem = Vec<(Scope, Vec<Cost>)>;

    fn solve(order: &Order, problem: &Problem, count: usize) -> (Vec<Rc<[usize]>>, usize) {
        let mut tables = Tables::default();
        let term = |(scope, costs): &(Scope, Vec<Cost>)| Term {
            scope: scope.clone(),
            table: tables.add(costs.clone()),
        };
        let terms: Vec<_> = problem.iter().map(term).collect();
        let solutions = Solutions::new(order, tables, terms.into_iter());
        let stored = solutions.tables.costs.len();
        (solutions.take(count).collect(), stored)
    }

    #[test]
    fn every_assignment_comes_once_and_in_order_of_cost() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let sizes: Vec<_> = (0..random.usize(1..7)).map(|_| random.usize(1..4)).collect();
            let term = |_| {
                let count = random.usize(1..4);
                let scope = Scope::from(random.choose_multiple(0..sizes.len(), count));
                let costs = (0..entries(&sizes, &scope)).map(|_| random.i64(0..20)).collect();
                (scope, costs)
            };
            let problem: Problem = (0..9).map(term).collect();
            let order = Order::new(sizes.clone(), problem.iter().map(|(scope, _)| scope));
            let cost = |values: &Rc<[usize]>| -> Cost {
                problem.iter().map(|(scope, costs)| costs[order.index(scope, values)]).sum()
            };
            let (found, _) = solve(&order, &problem, usize::MAX);
            assert!(found.iter().map(cost).is_sorted());
            assert_eq!(found.len(), sizes.iter().product::<usize>());
            assert_eq!(found.iter().collect::<BTreeSet<_>>().len(), found.len());
        }
    }

    #[test]
    fn equal_layers_are_solved_once() {
        let link = |from: usize, to: usize| (Scope::from_slice(&[from, to]), vec![3, 5, 9, 1]);
        let layer = |at: usize| [link(at, at + 1), link(at + 1, at + 2), link(at, at + 2)];
        let problem: Problem = (0..2000).step_by(2).flat_map(layer).collect();
        let order = Order::new(vec![2; 2001], problem.iter().map(|(scope, _)| scope));
        let (found, stored) = solve(&order, &problem, 1);
        assert!(found[0].iter().all(|&value| value == 1));
        assert!(stored < 20, "{stored} tables");
    }

    #[test]
    fn a_dense_problem_is_solved_in_parts() {
        let agree: Vec<Cost> =
            (0..1600).map(|at| Cost::from(at / 40 != 7 || at % 40 != 7)).collect();
        let pairs = (0..6).flat_map(|a| (0..a).map(move |b| Scope::from_slice(&[a, b])));
        let problem: Problem = pairs.map(|scope| (scope, agree.clone())).collect();
        let order = Order::new(vec![40; 6], problem.iter().map(|(scope, _)| scope));
        assert_eq!(*solve(&order, &problem, 1).0[0], [7; 6]);
    }
}
