//! Functions that matter only where there are several ranks.

use devices::ranks::{Cut, Group, MeshAxis};
use devices::{Result, bail};
use ops::Constrain;

use super::collectives::{groups_like, pattern_of};
use super::layers::batch_norm;
use super::{Function, function};
use crate::{Arg, Call};

pub const FUNCTIONS: &[Function] = &[
    function("constrain", "x", constrain),
    function(
        "sync_batch_norm",
        "x scale bias mean variance training epsilon momentum process_groups",
        |c| batch_norm(c, sharing_statistics(c, 8)?),
    ),
    #[cfg(debug_assertions)]
    function("misruled_cumsum", "x axis", |c| {
        let x = c.value(0)?;
        let sums = ops::CumSum { axis: c.axis(1, ops::Typed::shape(&x))? };
        c.give(ops::Builder::apply(c.session, ops::MisruledCumSum(sums), &[&x])?)
    }),
];

/// `x`, cut as the calling primitive's strategy says. It is a view, so that a write reaches `x`.
fn constrain(c: &Call) -> Result<Arg> {
    match c.session.tracer().is_some_and(|tracer| tracer.shards()) {
        true => c.session.view(c.tensor(0)?, Constrain).map(Arg::Tensor),
        false => Ok(Arg::Tensor(c.tensor(0)?.clone())),
    }
}

/// The ranks that share statistics, from argument `at`: None for all, or a list of every group.
fn sharing_statistics(c: &Call, at: usize) -> Result<Option<Group>> {
    let parallel = c.session.runtime().context().parallel;
    let world = parallel.device_num;
    if c.is_none(at) {
        let all = Group::Mesh(Cut::along(MeshAxis { stride: 1, size: world }));
        return Ok((world > 1 && !parallel.shards()).then_some(all));
    }
    if parallel.shards() {
        bail!(Runtime, "'process_groups' has no meaning in {}", parallel.mode.name());
    }
    let listed = Call { args: c.args[at].items(), ..*c };
    let mut groups = (0..listed.args.len())
        .map(|at| Ok(listed.shape(at)?.to_vec()))
        .collect::<Result<Vec<_>>>()?;
    groups.sort();
    let mut ranks = groups.concat();
    ranks.sort_unstable();
    if !ranks.into_iter().eq(0..world) || groups[0].is_empty() {
        bail!(
            Value,
            "'process_groups' must hold each of the {world} ranks once, but is {groups:?}"
        );
    }
    if groups_like(c.session, &groups[0])? != groups {
        bail!(
            Runtime,
            "every rank runs one program, so the groups {groups:?} must be spaced alike"
        );
    }
    pattern_of(&groups[0], world).map(Some)
}
