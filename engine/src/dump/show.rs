//! Lists a dump for people, and finds its first NaN.

use std::path::Path;

use devices::Result;
use eager::Runtime;
use formats::dump::{Figure, Place, Port, Statistics};

use super::PARAMETER;
use super::read::{Kernel, Run, Saved, read_run};

/// Every kernel of the dump at `path`, with the figures of its tensors.
pub fn show(runtime: &Runtime, path: &Path) -> Result<String> {
    let run = read_run(runtime, path)?;
    let (mut lines, mut last_heading) = (Vec::new(), String::new());
    let mut has_nan = false;
    for kernel in run.values().flat_map(|ranks| ranks.values().flatten()) {
        if heading(&kernel.place) != last_heading {
            last_heading = heading(&kernel.place);
            lines.push(last_heading.clone());
        }
        let source = kernel.entry.as_ref().and_then(|entry| entry.source.as_ref());
        let source = source.map_or_else(String::new, |source| format!("  {source}"));
        lines.push(format!("  {}{source}", title(kernel)));
        for Saved { port, statistics, .. } in kernel.load(runtime)? {
            has_nan |= statistics.has_any(Figure::Nans);
            lines.push(format!("    {port:8}  {}", figures(&statistics), port = port.to_string()));
        }
    }
    if has_nan {
        lines.extend(first_nan(runtime, &run)?.map(|place| format!("A NaN first appears {place}")));
    }
    Ok(lines.join("\n"))
}

fn heading(Place { iteration, rank, graph, .. }: &Place) -> String {
    format!("iteration {iteration}, rank {rank}, graph {graph}")
}

pub fn title(kernel: &Kernel) -> String {
    let name = kernel.name().replace(char::is_control, "_");
    if kernel.file_name.operator == PARAMETER { format!("{name} (after the step)") } else { name }
}

fn figures(statistics: &Statistics) -> String {
    use Figure::*;
    let mut parts = vec![statistics.ty.to_string()];
    for (name, figure) in [("min", Min), ("max", Max), ("mean", Mean)] {
        parts.extend(statistics.get(figure).map(|value| format!("{name} {}", number(value))));
    }
    for (name, kind) in [("NaN", Nans), ("-inf", NegativeInfinities), ("+inf", PositiveInfinities)]
    {
        parts.extend(
            statistics.get(kind).filter(|&count| count > 0.0).map(|n| format!("{n} {name}")),
        );
    }
    parts.join("  ")
}

/// To six significant digits.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    format!("{rounded:?}").trim_end_matches(".0").into()
}

/// Completes a sentence with where `kernel` is, and what is wrong with its tensor at `port`.
pub fn finding(runtime: &Runtime, kernel: &Kernel, port: Port, fault: &str) -> String {
    let mut lines = vec![format!("at {}", title(kernel)), heading(&kernel.place)];
    lines.extend(kernel.source_line(runtime));
    lines.push(format!("{port}: {fault}"));
    if matches!(port, Port::Input(_)) {
        lines.push(
            "It is an input, so the cause lies in data, a weight or an undumped kernel.".into(),
        );
    }
    lines.join("\n  ")
}

/// Among ranks, the first is the one with the fewest kernels before it: collectives spread a NaN.
pub fn first_nan(runtime: &Runtime, run: &Run) -> Result<Option<String>> {
    for ranks in run.values() {
        for position in 0..ranks.values().map(Vec::len).max().unwrap_or(0) {
            for kernel in ranks.values().filter_map(|kernels| kernels.get(position)) {
                let tensors = kernel.load(runtime)?;
                if let Some(saved) = tensors.iter().find(|it| it.statistics.has_any(Figure::Nans)) {
                    return Ok(Some(finding(
                        runtime,
                        kernel,
                        saved.port,
                        &figures(&saved.statistics),
                    )));
                }
            }
        }
    }
    Ok(None)
}
