//! A program's report as JSON.

use devices::ranks::{Cut, Layout};
use devices::{Result, Source, TensorType, error};
use graph::{Advice, Estimate, Graph, Memory, Place, Report, TensorReport, TensorRole};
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
        "saved_by_propagation": report.saved_by_propagation,
    });
    // `json!` would copy these long lists.
    all["stages"] = stages.collect();
    all["collectives"] = collectives.collect();
    all["operators"] = operators.collect();
    all["parameters"] = parameters.collect();
    all["advice"] = report.advice.iter().map(advice).collect();
    all
}

fn advice(advice: &Advice) -> Json {
    let annotations = advice.annotations.iter().map(|each| {
        json!({"operator": each.operator, "scope": each.scope,
            "source": line(each.source.as_ref()), "strategy": each.strategy.inputs})
    });
    json!({"kinds": advice.kinds, "source": line(advice.source.as_ref()), "reason": advice.reason,
        "bytes": advice.bytes, "saved_seconds": advice.saved_seconds,
        "annotations": annotations.collect::<Json>()})
}

/// The tensors that match each of `name`, `operator`, `line` and `phase` that `wanted` states.
pub fn layouts(graph: &Graph, wanted: &str) -> Result<Json> {
    let wanted: Json = serde_json::from_str(wanted).map_err(|fault| error!(Value, "{fault}"))?;
    let ranks = graph.tensors().find_map(|tensor| tensor.layout).map_or(1, |layout| layout.ranks);
    let accepts = |key: &str, test: &dyn Fn(&str) -> bool| wanted[key].as_str().is_none_or(test);
    let matches = |tensor: &TensorReport| match tensor.role {
        TensorRole::Named(name) => {
            accepts("name", &|part| format!(".{name}.").contains(&format!(".{part}.")))
                && wanted["operator"].is_null()
                && wanted["line"].is_null()
        }
        TensorRole::Operand { operator, origin, .. } => {
            let is_at = |line: &str| {
                origin.source.as_ref().is_some_and(|at| at.to_string().ends_with(line))
            };
            wanted["name"].is_null()
                && accepts("operator", &|name| name == operator || Some(name) == origin.operator)
                && accepts("line", &is_at)
                && accepts("phase", &|phase| phase == origin.phase.name())
        }
    };
    Ok(graph.tensors().filter(matches).map(|each| tensor(&each, ranks)).collect())
}

fn tensor(TensorReport { role, slice, layout }: &TensorReport, ranks: usize) -> Json {
    let layout = layout.cloned().unwrap_or_else(|| Layout::replicated(ranks, slice.rank()));
    let (name, origin) = match role {
        TensorRole::Named(name) => (name.to_string(), None),
        TensorRole::Operand { operator, origin, is_output, index } => (
            format!("{operator} {} {index}", if *is_output { "output" } else { "input" }),
            Some(origin),
        ),
    };
    let (matrix, map) = layout.as_mindspore();
    json!({"name": name, "scope": origin.map(|origin| &*origin.scope),
        "source": line(origin.and_then(|origin| origin.source.as_ref())),
        "shape": shape(&layout.whole_type(slice)), "slice_shape": shape(slice),
        "cuts": layout.cuts.iter().map(Cut::count).collect::<Json>(), "layout": layout.to_string(),
        "device_matrix": matrix, "tensor_map": map, "replicas": layout.replicas(),
        "is_partial": layout.pending.is_some()})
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
