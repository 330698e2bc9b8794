//! Finds the first kernel at which two dumps part.

use std::path::Path;

use devices::{Result, bail};
use eager::Runtime;
use formats::dump::Port;

use super::compare::{Tolerance, pair, share_inputs};
use super::read::{Kernel, Run, read_run};
use super::show::{finding, first_nan, title};

pub struct Comparison {
    /// Whether all that could be compared agrees, and neither run has a NaN.
    pub is_clean: bool,
    pub text: String,
}

struct Walk<'a> {
    runtime: &'a Runtime,
    tolerance: Tolerance,
    /// How many pairs of kernels have agreed.
    agreed: usize,
    /// The kernels of each run that were passed over.
    skipped: [Vec<&'a Kernel>; 2],
}

pub fn diff(runtime: &Runtime, a: &Path, b: &Path, tolerance: Tolerance) -> Result<Comparison> {
    let runs = [read_run(runtime, a)?, read_run(runtime, b)?];
    let mut walk = Walk { runtime, tolerance, agreed: 0, skipped: Default::default() };
    let parting = walk.first_parting(&runs)?;
    if parting.is_none() && walk.agreed == 0 {
        let (a, b) = (a.display(), b.display());
        bail!(Value, "'{a}' and '{b}' have no tensor of one kernel, iteration and rank in common");
    }
    let mut lines: Vec<_> = parting.iter().map(|place| format!("The runs part {place}")).collect();
    for (name, run) in ["A", "B"].into_iter().zip(&runs) {
        lines.extend(
            first_nan(runtime, run)?.map(|at| format!("In {name}, a NaN first appears {at}")),
        );
    }
    let is_clean = lines.is_empty();
    let before = if parting.is_some() { " before the runs part" } else { "" };
    lines.push(format!("Kernels that agree{before}: {}", walk.agreed));
    for (name, skipped) in ["A", "B"].into_iter().zip(&walk.skipped) {
        if let Some(first) = skipped.first() {
            let (count, first) = (skipped.len(), title(first));
            lines.push(format!("Kernels of {name} with no counterpart: {count}, such as {first}"));
        }
    }
    Ok(Comparison { is_clean, text: lines.join("\n") })
}

impl<'a> Walk<'a> {
    fn first_parting(&mut self, runs: &'a [Run; 2]) -> Result<Option<String>> {
        for (side, (run, other)) in runs.iter().zip(runs.iter().rev()).enumerate() {
            for (iteration, ranks) in run {
                let is_alone = |rank| !other.get(iteration).is_some_and(|it| it.contains_key(rank));
                let alone = ranks.iter().filter(|(rank, _)| is_alone(*rank));
                self.skipped[side].extend(alone.flat_map(|(_, kernels)| kernels));
            }
        }
        for (iteration, ours) in &runs[0] {
            let theirs = |rank| runs[1].get(iteration)?.get(rank);
            let ranks = ours.iter().filter_map(|(rank, ours)| Some((ours, theirs(rank)?)));
            let mut pairs: Vec<_> = ranks.flat_map(|(a, b)| self.pairs(a, b)).collect();
            // Ranks are walked in step, since a collective spreads a difference among them.
            pairs.sort_by_key(|(position, ..)| *position);
            for (_, a, b) in pairs {
                if let Some(place) = self.compare(a, b)? {
                    return Ok(Some(place));
                }
            }
        }
        Ok(None)
    }

    /// Each pair, after its position in `a`.
    fn pairs(&mut self, a: &'a [Kernel], b: &'a [Kernel]) -> Vec<(usize, &'a Kernel, &'a Kernel)> {
        let (mut pairs, mut unpaired): (_, Vec<_>) = (Vec::new(), b.iter().map(Some).collect());
        for (position, counterpart) in pair(a, b).into_iter().enumerate() {
            match counterpart.and_then(|at| unpaired[at].take()) {
                Some(other) => pairs.push((position, &a[position], other)),
                None => self.skipped[0].push(&a[position]),
            }
        }
        self.skipped[1].extend(unpaired.into_iter().flatten());
        pairs
    }

    /// Where and how the two differ, if they do.
    fn compare(&mut self, a: &'a Kernel, b: &'a Kernel) -> Result<Option<String>> {
        let (mut ours, theirs) = (a.load(self.runtime)?, b.load(self.runtime)?);
        ours.retain(|saved| share_inputs(a, b) || matches!(saved.port, Port::Output(_)));
        let mut compared = false;
        for x in &ours {
            let Some(y) = theirs.iter().find(|y| y.port == x.port) else { continue };
            if let Some(difference) = self.tolerance.difference(x, y) {
                return Ok(Some(finding(self.runtime, a, x.port, &difference)));
            }
            compared = true;
        }
        if compared {
            self.agreed += 1;
        } else {
            self.skipped.iter_mut().zip([a, b]).for_each(|(skipped, kernel)| skipped.push(kernel));
        }
        Ok(None)
    }
}
