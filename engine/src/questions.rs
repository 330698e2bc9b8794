//! What a binding may ask of compiled functions and their programs. Options and answers are JSON,
//! so a new question needs no change in any binding.

use devices::{Result, error};
use eager::Session;
use graph::{Compiled, Program};
use serde_json::{Map, Value as Json, json};

use crate::explain;

pub fn ask_program(
    session: &Session,
    program: &Program,
    topic: &str,
    _options: &str,
) -> Result<String> {
    let answer = match topic {
        "stages" => stages(program)?,
        "text" => program.report()?.to_string().into(),
        "report" => explain::report(&program.report()?),
        "parameter_layouts" => parameter_layouts(program),
        "argument_layouts" => argument_layouts(program),
        "operator_cuts" => {
            program.operator_cuts()?.into_iter().map(|op| json!([op.full_name, op.cuts])).collect()
        }
        "save_files" => program.save_files(session.runtime())?.into(),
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

/// The device matrix, the tensor map and the shape of a slice, by the parameter's name.
fn parameter_layouts(program: &Program) -> Json {
    let layouts = program.parameters().into_iter().filter_map(|p| {
        let (matrix, map) = p.layout?.as_mindspore();
        Some((p.name.to_string(), json!([matrix, map, &p.slice.shape[..]])))
    });
    layouts.collect::<Map<_, _>>().into()
}

/// The same for each argument, or null.
fn argument_layouts(program: &Program) -> Json {
    let layouts = program.argument_layouts().into_iter().map(|argument| {
        let (layout, slice) = argument?;
        let (matrix, map) = layout.as_mindspore();
        Some(json!([matrix, map, &slice[..]]))
    });
    layouts.collect()
}
