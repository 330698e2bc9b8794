//! Turns a trace whose function has returned into a graph, and into what a replay does around it.

use devices::{Result, Scalar, Source};
use eager::{Data, Pullback, Session, Tensor, Tracer, Value};
use rustc_hash::FxHashMap;

use super::{Obstacle, State, Trace};
use crate::Graph;
use crate::compiled::{Derivation, Outlet, Sharing, Usage};
use crate::interpret::Maker;
use crate::ir::{Output, Role};
use crate::program::Feed;

pub struct Finished {
    pub graph: Graph,
    pub feeds: Vec<Feed>,
    /// The arguments whose bases follow the arguments themselves.
    pub bases: Vec<usize>,
    /// One for each of the function's results.
    pub outlets: Vec<Outlet>,
    /// In a differentiated call, each result that is a view, and the output that has its value.
    pub views: Vec<(usize, usize)>,
    pub sharing: Sharing,
    /// What each guard expects, and where Python asked.
    pub answers: Vec<(Scalar, Option<Source>)>,
    /// Whether an index can make a replay fail.
    pub has_checks: bool,
    /// An error that the function caught, so that the graph is good for this call only.
    pub mishap: Option<Obstacle>,
    pub derivation: Option<Derivation>,
}

impl Trace {
    /// The graph's outputs are the results that it must compute, then the values that a gradient
    /// needs, then the writes.
    pub fn finish(&self, session: &Session, results: Vec<Tensor>) -> Result<Finished> {
        let (outlets, mut outputs) = self.outlets(session, &results)?;
        let mut views = Vec::new();
        for (at, (result, outlet)) in results.iter().zip(&outlets).enumerate() {
            if self.tape.is_some() && outlet.is_view() {
                views.push((at, outputs.len()));
                outputs.push(session.read(result)?);
            }
        }
        drop(results);
        let sharing = self.sharing();
        let derivation = self.derive(session, &mut outputs)?;
        // A custom gradient must go on finding the trace's values in the stand-ins that it has kept.
        if !derivation.as_ref().is_some_and(|derivation| derivation.pullback.is_custom()) {
            self.retire();
        }
        let origin = session.origin();
        {
            let state = &mut *self.state.borrow_mut();
            let writes = state.all_held().filter(|(_, held)| held.is_written);
            let writes: Vec<_> = writes.map(|(at, held)| (held.now.clone(), Some(at))).collect();
            for (value, writes) in outputs.into_iter().map(|y| (y, None)).chain(writes) {
                let id = self.id_of(state, &value, &origin)?;
                state.graph.outputs.push(Output { id, writes, layout: None, per_rank: false });
            }
            state.let_go();
        }
        if self.will_run {
            self.settle(session)?;
        }
        self.interpreter.take();
        let State { graph, feeds, bases, answers, has_checks, mishap, .. } = self.state.take();
        Ok(Finished {
            graph,
            feeds,
            bases,
            outlets,
            views,
            sharing,
            answers,
            has_checks,
            mishap,
            derivation,
        })
    }

    /// Where a replay finds each result, and the values that the graph must give for that.
    fn outlets(&self, session: &Session, results: &[Tensor]) -> Result<(Vec<Outlet>, Vec<Value>)> {
        let mut users = FxHashMap::<usize, (usize, Option<usize>)>::default();
        results.iter().for_each(|y| users.entry(y.base().address()).or_default().0 += 1);
        let (mut outlets, mut outputs) = (Vec::new(), Vec::new());
        for result in results {
            let input = self.capture(session, result.base())?;
            let window = result.is_view().then(|| result.window());
            let (count, position) = users.get_mut(&result.base().address()).expect("it is counted");
            // Each rank may see only its rows of a sharded result, where no window would fit.
            let outside = input.filter(|_| !self.shards()).and_then(|at| self.outside(at, result));
            outlets.push(match outside {
                // The graph need not make a view, but a dump is to show it.
                Some(outlet) if result.is_view() && session.observer().is_some() => {
                    outputs.push(session.read(result)?);
                    outlet
                }
                Some(outlet) => outlet,
                None if *count == 1 || self.shards() => {
                    outputs.push(session.read(result)?);
                    Outlet::Output(outputs.len() - 1, None)
                }
                None => {
                    let position = *position.get_or_insert(outputs.len());
                    if position == outputs.len() {
                        outputs.push(session.read(result.base())?);
                    }
                    Outlet::Output(position, window)
                }
            });
        }
        Ok((outlets, outputs))
    }

    /// `result`, whose base is `input`, as a part of a tensor that outlives the call.
    fn outside(&self, input: usize, result: &Tensor) -> Option<Outlet> {
        let state = self.state.borrow();
        let real = &state.held(input).real;
        if input >= state.arguments {
            let window = result.is_view().then(|| result.window());
            return real.is_older_than(self.id).then(|| Outlet::Captured(real.clone(), window));
        }
        let mut window = result.stands_for()?.window();
        window.offset = window.offset.wrapping_sub(real.window().offset);
        Some(Outlet::Argument(input, result.is_view().then_some(window)))
    }

    fn sharing(&self) -> Sharing {
        let state = self.state.borrow();
        let (mut arguments, mut captured) = (Vec::new(), Vec::new());
        for (input, held) in state.all_held() {
            let usage = match &held.joint {
                Some((joint, _)) => Usage::Joined { is_written: state.held(*joint).is_written },
                None if held.is_written => Usage::Written,
                None if held.is_watched => Usage::Watched,
                None => Usage::Read,
            };
            if input < state.arguments {
                arguments.push((held.real.clone(), usage));
            } else if state.inputs.contains_key(&held.real.address()) {
                captured.push((held.real.clone(), usage));
            }
        }
        Sharing::new(arguments, captured)
    }

    /// If the caller takes a gradient, adds what that needs to `outputs`.
    fn derive(&self, session: &Session, outputs: &mut Vec<Value>) -> Result<Option<Derivation>> {
        let Some(tape) = &self.tape else { return Ok(None) };
        let watched = {
            let state = self.state.borrow();
            let aliases = state.all_held().filter_map(|(at, held)| Some((at, held.alias.clone()?)));
            aliases.collect::<(Vec<usize>, Vec<Value>)>()
        };
        // A sharded gradient is cut as its input is, so there the input is needed too.
        let (pullback, mut saved) =
            Pullback::take(tape, self.id, if self.shards() { &watched.1 } else { &[] });
        if pullback.is_custom() {
            self.save_held_slots(session, &mut saved)?;
        }
        let state = self.state.borrow();
        let results = outputs.len();
        let describe = |value: &Value| {
            let slot = self.own_slot(value).expect("only traced values are saved");
            let is_parameter = match state.places[slot].maker {
                Maker::Input(input) => state.graph.inputs[input].role == Role::Parameter,
                Maker::Node(_) => false,
            };
            (slot, is_parameter)
        };
        let places = saved.iter().map(describe).collect();
        outputs.extend(saved);
        let written = state.all_held().filter(|(_, held)| held.is_written);
        let (writes, values): (_, Vec<_>) =
            written.map(|(at, held)| (at, held.now.clone())).unzip();
        let outputs = outputs.iter().chain(&values).map(|y| y.holding(Data::Absent)).collect();
        Ok(Some(Derivation { pullback, watched: watched.0, outputs, results, places, writes }))
    }

    /// Saves every value that a custom gradient could have kept.
    fn save_held_slots(&self, session: &Session, saved: &mut Vec<Value>) -> Result<()> {
        let arguments = self.state.borrow().arguments;
        for argument in 0..arguments {
            let value = self.value_of(session, argument)?;
            self.state.borrow().held(argument).seen.rebind(value);
        }
        let state = self.state.borrow();
        let mut by_id: FxHashMap<u64, Value> = saved.drain(..).map(|x| (x.id(), x)).collect();
        let mut firsts = Vec::new();
        for (place, ty) in state.places.iter().zip(&state.graph.types) {
            let Some(slot) = place.slot.upgrade() else { continue };
            let device = match place.maker {
                Maker::Input(input) => state.graph.inputs[input].device,
                Maker::Node(at) => state.graph.nodes[at].device,
            };
            by_id.remove(&place.first_id);
            firsts.push(Value::new(place.first_id, ty.clone(), device, Data::Traced(slot)));
        }
        saved.extend(by_id.into_values());
        saved.sort_by_key(Value::id);
        saved.extend(firsts);
        Ok(())
    }
}

impl State {
    /// Lets go of the slots that only the trace holds.
    fn let_go(&mut self) {
        self.inputs.clear();
        for held in self.held.iter_mut().flatten() {
            (held.now, held.alias, held.joint) = (held.first.clone(), None, None);
            held.seen = held.real.clone();
        }
    }
}
