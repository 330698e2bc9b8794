//! The layout in which ranks bring an argument that is their own share of the data.

use devices::ranks::{Cut, Layout, MeshAxis};
use devices::{Result, ShapeText, bail};
use eager::{Parallel, Value};
use ops::Typed;

use crate::shard::batch_layout;

/// `value` is one rank's block of the argument at `position`.
pub fn dataset_layout(parallel: &Parallel, position: usize, value: &Value) -> Result<Layout> {
    let ranks = parallel.stage_ranks();
    let Some(all) = parallel.feeding.dataset_cuts else {
        return Ok(batch_layout(ranks, value.rank()));
    };
    let Some(counts) = all.get(position) else {
        bail!(Runtime, "'dataset_strategy' has no tuple for input {position}");
    };
    let about = format!("'dataset_strategy' gives input {position} the cuts {}", ShapeText(counts));
    if counts.len() != value.rank() {
        bail!(Runtime, "{about}, but it has {} axes", value.rank());
    }
    let blocks = counts.iter().fold(1usize, |blocks, &count| blocks.saturating_mul(count));
    if !ranks.is_multiple_of(blocks) {
        bail!(Runtime, "{about}, for {blocks} ranks, and that does not divide {ranks}");
    }
    if let Some(own) = value.data().per_rank() {
        let differs = |&rank: &usize| !own[rank].scalars().eq(own[rank % blocks].scalars());
        if let Some(rank) = (blocks..own.len().min(ranks)).find(differs) {
            let first = rank % blocks;
            bail!(
                Runtime,
                "{about}, so ranks {first} and {rank} must bring equal data, but do not"
            );
        }
    }
    // As in MindSpore, neighbours hold different blocks, and replicas come after them all.
    let mut stride = blocks;
    let next_axis = |&size: &usize| {
        stride /= size;
        Cut::along(MeshAxis { stride, size })
    };
    Ok(Layout { ranks, cuts: counts.iter().map(next_axis).collect(), pending: None })
}
