//! A program's report as JSON.

use devices::{Source, TensorType};
use graph::{Estimate, Memory, Place, Report};
use serde_json::{Value as Json, json};

pub fn report(report: &Report) -> Json {
    let collectives = report.collectives.iter().map(|c| {
        let own = json!({"kind": c.kind, "group_size": c.group_size, "group": c.group,
            "bytes": c.bytes, "input_shape": shape(&c.input), "output_shape": shape(&c.output),
            "reason": c.reason});
        placed(own, &c.place)
    });
    let operators = report.operators.iter().map(|op| {
        let own = json!({"name": op.name, "device": op.device.to_string(),
            "strategy": op.strategy.as_ref().map(|strategy| &strategy.inputs),
            "output_shapes": op.outputs.iter().map(shape).collect::<Json>()});
        placed(own, &op.place)
    });
    let parameters = report.parameters.iter().map(|p| {
        json!({"name": &*p.name, "shape": shape(&p.whole), "slice_shape": shape(&p.slice),
            "is_optimizer_state": p.is_optimizer_state})
    });
    let stages = report.stages.iter().enumerate().map(|(at, stage)| {
        json!({"first_rank": stage.ranks.start, "ranks": stage.ranks.len(),
            "peak_bytes_per_rank": stage.memory.peak(), "memory": memory(&stage.memory),
            "bytes_sent": report.bytes_sent(at), "estimate": estimate(&stage.estimate)})
    });
    let parallel = &report.context.parallel;
    let mut all = json!({
        "ranks": parallel.ranks(),
        "parallel_mode": parallel.mode.name(),
        "device": report.context.device.to_string(),
        "peak_bytes_per_rank": report.memory().peak(),
        "memory": memory(report.memory()),
        "memory_capacity": parallel.search.cluster.memory,
        "estimate": estimate(&report.estimate),
    });
    // `json!` would copy these long lists.
    all["stages"] = stages.collect();
    all["collectives"] = collectives.collect();
    all["operators"] = operators.collect();
    all["parameters"] = parameters.collect();
    all
}

fn placed(mut record: Json, place: &Place) -> Json {
    record["position"] = place.position.into();
    record["stage"] = place.stage.into();
    record["repeats"] = place.repeats.into();
    record["phase"] = place.origin.phase.name().into();
    record["scope"] = (*place.origin.scope).into();
    record["source"] = line(place.origin.source.as_ref());
    record["estimated_seconds"] = place.seconds.into();
    record
}

fn memory(memory: &Memory) -> Json {
    json!({"weights": memory.weights, "gradients": memory.gradients,
        "optimizer_state": memory.optimizer_state, "activations": memory.activations})
}

fn estimate(estimate: &Estimate) -> Json {
    json!({"seconds": estimate.seconds(), "compute": estimate.compute,
        "communication": estimate.communication, "bubble": estimate.bubble})
}

fn line(source: Option<&Source>) -> Json {
    source.map(Source::to_string).into()
}

fn shape(ty: &TensorType) -> Json {
    json!(&ty.shape[..])
}
