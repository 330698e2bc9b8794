//! What a binding may ask of compiled functions and their programs. Options and answers are JSON,
//! so a new question needs no change in any binding.

use devices::{Result, Source, TensorType, error};
use eager::Session;
use graph::{Compiled, Program, Report};
use serde_json::{Map, Value as Json, json};

pub fn ask_program(_: &Session, program: &Program, topic: &str, _options: &str) -> Result<String> {
    let answer = match topic {
        "stages" => stages(program)?,
        "text" => program.report()?.to_string().into(),
        "report" => report(&program.report()?),
        "parameter_layouts" => parameter_layouts(program),
        _ => return Err(error!(Value, "a program knows nothing of '{topic}'")),
    };
    Ok(answer.to_string())
}

pub fn ask_compiled<T: Clone>(
    _: &Session,
    _: &Compiled<T>,
    topic: &str,
    _options: &str,
) -> Result<String> {
    Err(error!(Value, "a compiled function knows nothing of '{topic}'"))
}

fn stages(program: &Program) -> Result<Json> {
    let stages = program.stages()?.into_iter();
    Ok(stages.map(|(name, graph)| json!([name, format!("{graph:#}")])).collect())
}

fn report(report: &Report) -> Json {
    let line = |source: &Option<Source>| source.as_ref().map(Source::to_string);
    let shape = |ty: &TensorType| json!(&ty.shape[..]);
    let collectives = report.collectives.iter().map(|c| {
        json!({"kind": c.kind, "phase": c.phase.name(), "group_size": c.group_size,
            "bytes": c.bytes, "source": line(&c.source), "position": c.position,
            "input_shape": shape(&c.input), "output_shape": shape(&c.output)})
    });
    let operators = report.operators.iter().map(|op| {
        json!({"name": op.name, "phase": op.phase.name(), "scope": &*op.scope,
            "source": line(&op.source), "device": op.device.to_string(),
            "strategy": op.strategy.as_ref().map(|strategy| &strategy.inputs),
            "output_shapes": op.outputs.iter().map(shape).collect::<Json>(),
            "position": op.position})
    });
    let parameters = report.parameters.iter().map(
        |p| json!({"name": &*p.name, "shape": shape(&p.whole), "slice_shape": shape(&p.slice)}),
    );
    json!({
        "ranks": report.context.parallel.ranks(),
        "parallel_mode": report.context.parallel.mode.name(),
        "device": report.context.device.to_string(),
        "peak_bytes_per_rank": report.peak_bytes_per_rank,
        "collectives": collectives.collect::<Json>(),
        "operators": operators.collect::<Json>(),
        "parameters": parameters.collect::<Json>(),
    })
}

/// The device matrix, the tensor map and the shape of a slice, by the parameter's name.
fn parameter_layouts(program: &Program) -> Json {
    let layouts = program.parameters().into_iter().filter_map(|p| {
        let (matrix, map) = p.layout?.as_mindspore();
        Some((p.name.to_string(), json!([matrix, map, &p.slice.shape[..]])))
    });
    layouts.collect::<Map<_, _>>().into()
}
