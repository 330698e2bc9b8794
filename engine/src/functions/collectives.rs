//! Collectives that the user writes.
//!
//! Virtual ranks all run one program, so there a listed group stands for all groups of its pattern: with four
//! ranks, `[0, 1]` means that ranks 2 and 3 form a group too.

use std::sync::Arc;

use devices::ranks::{Collective, Cut, Group, MeshAxis};
use devices::{Reduction, Result, bail, error};
use eager::{Data, Session, Tensor, Value};
use ops::{Builder, Communicate, Typed};

use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("all_reduce", "x group op", |c| {
        run(c, Collective::AllReduce { group: group(c)?, reduction: reduction(c)? })
    }),
    function("all_gather", "x group", |c| {
        run(c, Collective::AllGather { group: group(c)?, dim: 0 })
    }),
    function("reduce_scatter", "x group op", |c| {
        run(c, Collective::ReduceScatter { group: group(c)?, dim: 0, reduction: reduction(c)? })
    }),
    function("broadcast", "x group root_rank", |c| {
        run(c, Collective::Broadcast { group: group(c)?, root: c.size(2)? })
    }),
    function("all_to_all", "x group split_count split_dim concat_dim", all_to_all),
];

fn run(c: &Call, collective: Collective) -> Result<Arg> {
    c.give(c.session.apply(Communicate(Arc::new(collective)), &[&c.value(0)?])?)
}

fn all_to_all(c: &Call) -> Result<Arg> {
    let (group, count, shape) = (group(c)?, c.size(2)?, c.tensor(0)?.ty().shape);
    if count != group.size() {
        bail!(Value, "'split_count' is {count}, but the group has {} ranks", group.size());
    }
    run(c, Collective::AllToAll { group, split: c.axis(3, &shape)?, concat: c.axis(4, &shape)? })
}

fn reduction(c: &Call) -> Result<Reduction> {
    Ok(match c.text(2)? {
        "sum" => Reduction::Sum,
        "max" => Reduction::Max,
        "min" => Reduction::Min,
        "prod" => Reduction::Prod,
        name => bail!(Value, "'op' must be 'sum', 'max', 'min' or 'prod', not '{name}'"),
    })
}

fn group(c: &Call) -> Result<Group> {
    let world = c.session.runtime().context().parallel.device_num;
    match c.is_none(1) {
        true => Ok(Group::Mesh(Cut::along(MeshAxis { stride: 1, size: world }))),
        false if c.session.machine().job().is_some() => Ok(Group::Ranks(c.shape(1)?[..].into())),
        false => pattern_of(&c.shape(1)?, world),
    }
}

/// The mesh axes along which `ranks` lie.
pub(super) fn pattern_of(ranks: &[usize], world: usize) -> Result<Group> {
    let (mut axes, mut leaders) = (Vec::new(), ranks.to_vec());
    while let [first, second, ..] = leaders[..]
        && second > first
    {
        let stride = second - first;
        let size =
            (0..).zip(&leaders).take_while(|&(at, &rank)| rank == first + at * stride).count();
        axes.push(MeshAxis { stride, size });
        leaders = leaders.into_iter().step_by(size).collect();
    }
    let cut: Cut = axes.into_iter().rev().collect();
    let fits = cut.fits(world) && ranks.iter().all(|&rank| rank < world);
    let group = Some(Group::Mesh(cut))
        .filter(|group| fits && ranks.first().is_some_and(|&first| group.members(first) == ranks));
    group.ok_or_else(|| {
        error!(Runtime, "groups like {ranks:?} do not divide {world} ranks among them").with_help(
            "virtual ranks run one program, so use evenly spaced ranks such as [0, 1] or [0, 2]",
        )
    })
}

/// The groups that follow the pattern of `ranks` and together hold every rank once.
pub fn groups_like(session: &Session, ranks: &[usize]) -> Result<Vec<Vec<usize>>> {
    let world = session.runtime().context().parallel.device_num;
    let group = pattern_of(ranks, world)?;
    Ok((0..world)
        .filter(|&rank| group.position(rank) == Some(0))
        .map(|rank| group.members(rank))
        .collect())
}

/// One tensor that carries each of `tensors` for its rank.
pub fn from_ranks(session: &Session, tensors: &[Tensor]) -> Result<Tensor> {
    let own = |tensor| Ok(session.wrap(session.read(tensor)?)?.peek());
    let values: Vec<Value> = tensors.iter().map(own).collect::<Result<_>>()?;
    let Some(first) = values.first() else { bail!(Value, "there must be at least one rank") };
    if let Some(other) = values.iter().find(|other| other.ty() != first.ty()) {
        bail!(
            Value,
            "every rank's tensor must be alike, but there are {} and {}",
            first.ty(),
            other.ty()
        );
    }
    let array = |value| session.machine().mirror(&session.whole(value)?, first.device());
    let data = Data::PerRank(values.iter().map(array).collect::<Result<_>>()?);
    Ok(Tensor::root(session.detach(&first.holding(data))))
}
