//! The layout in which ranks bring an argument that is their own share of the data.

use devices::ranks::{Cut, Layout, MeshAxis};
use devices::{Array, Result, ShapeText, bail};
use eager::{Parallel, Value};
use ops::Typed;

use crate::ir::{Input, Role};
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
    // As in MindSpore, neighbours hold different blocks, and replicas come after them all.
    let mut stride = blocks;
    let next_axis = |&size: &usize| {
        stride /= size;
        Cut::along(MeshAxis { stride, size })
    };
    Ok(Layout { ranks, cuts: counts.iter().map(next_axis).collect(), pending: None })
}

/// Refuses an argument for which ranks that hold one block of it bring different data.
pub fn check_replicas(input: &Input, own: &[Array]) -> Result<()> {
    let Some(layout) = input.layout.as_ref().filter(|_| input.role == Role::Batch) else {
        return Ok(());
    };
    let blocks = layout.ranks / layout.replicas();
    let differs = |&rank: &usize| !own[rank].scalars().eq(own[rank % blocks].scalars());
    if let Some(rank) = (blocks..own.len().min(layout.ranks)).find(differs) {
        let (first, name) = (rank % blocks, &input.name);
        bail!(
            Runtime,
            "'dataset_strategy' gives ranks {first} and {rank} one block of {name}, but their data differ"
        );
    }
    Ok(())
}
