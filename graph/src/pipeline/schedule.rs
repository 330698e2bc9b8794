//! Orders each stage's turns, and finds what they send, what they free and what they hold.

use devices::TensorType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assign::Places;
use super::{Moment, Pipeline, Send, Sink, Slot, Source, Stage, Task, Turn, Work};
use crate::Graph;
use crate::ir::Id;
use crate::plan::{Memory, Place};

/// The tasks of a stage that first and last have to do with a value.
#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
}

pub fn complete(pipeline: &mut Pipeline, whole: &Graph, places: &Places) {
    let tasks = &mut pipeline.tasks;
    let stages = tasks.iter().map(|task| task.stage + 1).max().unwrap_or(1);
    let numbers: FxHashMap<_, _> =
        tasks.iter().enumerate().map(|(at, task)| (task.place, at)).collect();
    let kept: FxHashSet<_> = pipeline.outputs.iter().copied().collect();
    let views: FxHashSet<Slot> = tasks.iter().flat_map(views_of_inputs).collect();
    let mut inputs = vec![Vec::new(); stages];
    for (stage, slot) in kept.iter().copied() {
        inputs[stage].extend(if let Slot::Input(input) = slot { Some(input) } else { None });
    }
    for ((stage, slot), Life { first, last }) in lives(tasks) {
        let id = match slot {
            Slot::Input(input) => {
                inputs[stage].push(input);
                continue;
            }
            Slot::Once(id) | Slot::Each(id) => id,
        };
        let (ty, source) = (&whole.types[id], places.source(id).expect("the value has a source"));
        if !kept.contains(&(stage, slot)) {
            tasks[last].frees.push((
                slot,
                if views.contains(&slot) && source.stage == stage { 0 } else { ty.bytes() as u64 },
            ));
        }
        if source.stage != stage {
            let send = send(whole, places, id, slot, &tasks[first], first);
            inputs[source.stage].extend(places.inputs[id]);
            tasks[numbers[&source]].sends.push(send);
            tasks[first].receives.push((slot, ty.clone()));
        }
    }
    let mut orders = vec![Vec::new(); stages];
    for (at, task) in tasks.iter().enumerate() {
        orders[task.stage].extend((0..task.repeats).map(|micro| Turn { task: at, micro }));
    }
    let stage = |(mut order, mut inputs): (Vec<Turn>, Vec<usize>)| {
        order.sort_by_key(|turn| tasks[turn.task].place.moment(turn.micro));
        inputs.sort_unstable();
        inputs.dedup();
        let input_bytes =
            inputs.iter().map(|&at| whole.types[whole.inputs[at].id].bytes() as u64).sum();
        Stage { working_bytes: working_bytes(tasks, &order), order, inputs, input_bytes }
    };
    pipeline.stages = orders.into_iter().zip(inputs).map(stage).collect();
}

/// The results of `task` that lie in the memory of the step's inputs.
fn views_of_inputs(task: &Task) -> FxHashSet<Slot> {
    let Work::Plan { plan, .. } = &task.work else { return FxHashSet::default() };
    let view = |(sink, place): (&Sink, &Place)| match (sink, &plan.memories[place.memory]) {
        (Sink::Keep(slot), Memory::Input(at)) => {
            matches!(task.sources[*at], Source::Held(Slot::Input(_))).then_some(*slot)
        }
        _ => None,
    };
    task.sinks.iter().zip(&plan.outputs).filter_map(view).collect()
}

/// By stage and slot, in the order in which the tasks meet them.
fn lives(tasks: &[Task]) -> Vec<((usize, Slot), Life)> {
    let (mut positions, mut lives) = (FxHashMap::default(), Vec::new());
    for (at, task) in tasks.iter().enumerate() {
        let total =
            |source: &Source| if let Source::Total(slot) = *source { Some(slot) } else { None };
        let read = task
            .sources
            .iter()
            .flat_map(|source| source.slots().iter().copied().chain(total(source)));
        for slot in read.chain(task.sinks.iter().filter_map(Sink::slot)) {
            let position = *positions.entry((task.stage, slot)).or_insert(lives.len());
            if position == lives.len() {
                lives.push(((task.stage, slot), Life { first: at, last: at }));
            }
            let end = |task: &Task| task.place.moment(task.repeats - 1);
            let (_, Life { first, last }) = &mut lives[position];
            *first = if task.place.moment(0) < tasks[*first].place.moment(0) { at } else { *first };
            *last = if end(task) > end(&tasks[*last]) { at } else { *last };
        }
    }
    lives
}

fn send(whole: &Graph, places: &Places, id: Id, slot: Slot, to: &Task, receiver: usize) -> Send {
    let reader = || {
        whole
            .nodes
            .iter()
            .find(|node| node.inputs.contains(&id) && node.origin.stage == Some(to.stage))
    };
    let node = places.makers[id]
        .map(|at| &whole.nodes[at])
        .or_else(reader)
        .expect("an input is sent to a reader");
    Send {
        to: to.stage,
        ty: whole.types[id].clone(),
        origin: node.origin.clone(),
        repeats: places.levels.values[id].repeats,
        device: node.device,
        slot: places.inputs[id].map_or(slot, Slot::Input),
        receiver,
    }
}

impl Sink {
    fn slot(&self) -> Option<Slot> {
        match *self {
            Self::Keep(slot) | Self::Copy(slot) | Self::Join(slot) => Some(slot),
            Self::Drop => None,
        }
    }
}

impl Send {
    /// When the receiver takes it in. From then on, the sender waits until it has.
    pub(super) fn due(&self, tasks: &[Task], micro: usize) -> Moment {
        tasks[self.receiver].place.moment(if matches!(self.slot, Slot::Each(_)) {
            micro
        } else {
            0
        })
    }
}

/// Bytes that a task takes or frees in every turn, and those that it does in only one.
#[derive(Clone, Copy, Default)]
struct Amount {
    each: u64,
    once: u64,
}

impl Amount {
    fn add(&mut self, slot: Slot, bytes: u64) {
        *(if matches!(slot, Slot::Each(_)) { &mut self.each } else { &mut self.once }) += bytes;
    }

    fn total(self, with_once: bool) -> u64 {
        self.each + if with_once { self.once } else { 0 }
    }
}

#[derive(Default)]
struct Usage {
    /// Taken before the turn starts.
    before: Amount,
    /// Held only while it runs, its results included.
    during: u64,
    results: Amount,
    freed: Amount,
    /// What the final plan overwrites is the inputs' memory, and the rest stays.
    stays: bool,
}

impl Usage {
    fn of(task: &Task) -> Self {
        let mut usage = Self { stays: task.place.is_final(), ..Self::default() };
        let bytes = |ty: &TensorType| ty.bytes() as u64;
        task.receives.iter().for_each(|(slot, ty)| usage.before.add(*slot, bytes(ty)));
        task.frees.iter().for_each(|&(slot, bytes)| usage.freed.add(slot, bytes));
        let plan = match &task.work {
            Work::Plan { plan, .. } => plan,
            Work::Updates(updates) => {
                return Self { during: super::update::scratch_bytes(updates), ..usage };
            }
        };
        for (source, input) in task.sources.iter().zip(&task.graph.inputs) {
            if let Source::Total(slot) = *source {
                usage.before.add(slot, bytes(&task.graph.types[input.id]));
            }
        }
        let views = views_of_inputs(task);
        for (sink, output) in task.sinks.iter().zip(&task.graph.outputs) {
            let bytes = bytes(&task.graph.types[output.id]);
            match *sink {
                Sink::Join(slot) => usage.before.add(slot, bytes * task.repeats as u64),
                Sink::Keep(slot) if views.contains(&slot) => {}
                Sink::Keep(slot) => usage.results.add(slot, bytes),
                Sink::Copy(slot) => usage.before.add(slot, bytes),
                Sink::Drop => {}
            }
        }
        let own = |memory: &Memory| match memory {
            Memory::Input(_) => 0,
            Memory::Constant(buffer) => buffer.bytes() as u64,
            Memory::Fresh { bytes, .. } => *bytes,
        };
        Self { during: plan.memories.iter().map(own).fold(0, u64::saturating_add), ..usage }
    }
}

fn working_bytes(tasks: &[Task], order: &[Turn]) -> u64 {
    let mut usages = FxHashMap::default();
    let (mut held, mut peak, mut in_flight) = (0u64, 0, Vec::<(Moment, u64)>::new());
    for &Turn { task: at, micro } in order {
        let (task, usage) =
            (&tasks[at], &*usages.entry(at).or_insert_with(|| Usage::of(&tasks[at])));
        in_flight.retain(|(due, _)| *due >= task.place.moment(micro));
        held += usage.before.total(micro == 0);
        let sent: u64 = in_flight.iter().map(|(_, bytes)| bytes).sum();
        peak = peak.max((held + sent).saturating_add(usage.during));
        if usage.stays {
            held = held.saturating_add(usage.during);
            continue;
        }
        held += usage.results.total(micro == 0);
        held = held.saturating_sub(usage.freed.total(micro + 1 == task.repeats));
        for send in task.sends.iter().filter(|send| send.slot.ends_at(micro, task.repeats)) {
            let is_freed = task.frees.iter().any(|(slot, _)| *slot == send.slot);
            in_flight.extend(is_freed.then(|| (send.due(tasks, micro), send.ty.bytes() as u64)));
        }
    }
    peak
}
