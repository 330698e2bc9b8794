//! What a program will do, for people to read.

use std::fmt;
use std::sync::Arc;

use devices::ranks::Layout;
use devices::{Device, ShapeText, Source, TensorType};
use eager::{Context, Phase, Strategy};
use ops::{Op, Operator};
use rustc_hash::FxHashSet;

use crate::Graph;
use crate::ir::{Input, Node, Role};

/// Longer lists are cut short in text.
const MOST_ROWS: usize = 40;

pub struct Report {
    pub context: Context,
    pub peak_bytes_per_rank: usize,
    pub parameters: Vec<ParameterReport>,
    pub operators: Vec<OperatorReport>,
    pub collectives: Vec<CollectiveReport>,
}

pub struct ParameterReport {
    pub name: Arc<str>,
    pub whole: TensorType,
    pub slice: TensorType,
    /// `None` if the program is not sharded, and for an optimizer's single numbers.
    pub layout: Option<Layout>,
}

pub struct OperatorReport {
    /// Its place in the running order, which operators and collectives share.
    pub position: usize,
    pub name: &'static str,
    pub phase: Phase,
    pub scope: Arc<str>,
    pub source: Option<Source>,
    pub device: Device,
    pub strategy: Option<Arc<Strategy>>,
    /// As one rank holds them.
    pub outputs: Vec<TensorType>,
}

pub struct CollectiveReport {
    /// As [`OperatorReport::position`].
    pub position: usize,
    pub kind: &'static str,
    pub phase: Phase,
    pub group_size: usize,
    /// The most that one rank sends.
    pub bytes: usize,
    pub source: Option<Source>,
    /// What a rank holds before and after.
    pub input: TensorType,
    pub output: TensorType,
}

impl ParameterReport {
    pub(crate) fn all(graph: &Graph) -> Vec<Self> {
        let forward = graph.nodes.iter().filter(|node| node.origin.phase == Phase::Forward);
        let used_forward: FxHashSet<_> = forward.flat_map(|node| &node.inputs).collect();
        let parameter = |input: &Input| {
            let slice = graph.types[input.id].clone();
            let is_setting = |layout: &Layout| {
                layout.whole_type(&slice).count() == 1 && !used_forward.contains(&input.id)
            };
            let layout = input.layout.clone().filter(|layout| !is_setting(layout));
            let whole =
                layout.as_ref().map_or_else(|| slice.clone(), |layout| layout.whole_type(&slice));
            Self { name: input.name.clone(), whole, slice, layout }
        };
        graph.inputs.iter().filter(|input| input.role == Role::Parameter).map(parameter).collect()
    }
}

impl Report {
    pub(crate) fn new(context: Context, graph: &Graph, peak_bytes_per_rank: usize) -> Self {
        let operator = |(position, node): (usize, &Node)| OperatorReport {
            position,
            name: node.op.name(),
            phase: node.origin.phase,
            scope: node.origin.scope.clone(),
            source: node.origin.source.clone(),
            device: node.device,
            strategy: node.strategy.clone(),
            outputs: graph.types_of(&node.outputs).into_iter().cloned().collect(),
        };
        let collective = |(position, node): (usize, &Node)| {
            let Op::Communicate(ops::Communicate(collective)) = &node.op else { return None };
            let [input, output] =
                [node.inputs[0], node.outputs[0]].map(|id| graph.types[id].clone());
            collective.communicates().then(|| CollectiveReport {
                position,
                kind: collective.kind(),
                phase: node.origin.phase,
                group_size: collective.group_size(),
                bytes: collective.bytes_sent(&input),
                source: node.origin.source.clone(),
                input,
                output,
            })
        };
        let computes = |(_, node): &(usize, &Node)| {
            !matches!(node.op, Op::Communicate(_) | Op::Constant(_) | Op::CountStep(_))
        };
        Self {
            context,
            peak_bytes_per_rank,
            parameters: ParameterReport::all(graph),
            operators: graph.nodes.iter().enumerate().filter(computes).map(operator).collect(),
            collectives: graph.nodes.iter().enumerate().filter_map(collective).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Context { device, parallel } = self.context;
        match parallel.ranks() {
            1 => writeln!(f, "Plan for one {device} device")?,
            ranks => {
                writeln!(f, "Plan for {ranks} virtual ranks on {device}, {}", parallel.mode.name())?
            }
        }
        let sent = size(self.collectives.iter().map(|collective| collective.bytes).sum());
        let (peak, count) = (size(self.peak_bytes_per_rank), self.collectives.len());
        let plural = if count == 1 { "" } else { "s" };
        write!(
            f,
            "A rank holds at most {peak}, and sends {sent} in {count} collective{plural} a call."
        )?;
        let shape = |ty: &TensorType| ShapeText(&ty.shape).to_string();
        let collectives = self.collectives.iter().map(|c| {
            let change = format!("{} -> {}", shape(&c.input), shape(&c.output));
            let (kind, phase) = (c.kind.into(), c.phase.name().into());
            [kind, phase, c.group_size.to_string(), size(c.bytes), change, line(&c.source)]
        });
        table(f, ["collective", "phase", "ranks", "sends", "a rank's slice", "line"], collectives)?;
        let forward = self.operators.iter().filter(|op| op.phase == Phase::Forward).map(|op| {
            let cuts =
                op.strategy.as_ref().map_or_else(|| "-".into(), |strategy| strategy.to_string());
            let output = op.outputs.first().map_or_else(String::new, shape);
            [op.name.into(), cuts, output, op.device.name().into(), line(&op.source)]
        });
        table(f, ["forward operator", "cuts", "a rank's output", "device", "line"], forward)?;
        let parameters = self.parameters.iter().map(|p| {
            [
                p.name.escape_debug().to_string(),
                shape(&p.whole),
                shape(&p.slice),
                size(p.slice.bytes()),
            ]
        });
        table(f, ["parameter", "shape", "a rank's slice", "size"], parameters)
    }
}

fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let mut rows: Vec<_> = std::iter::once(headings.map(String::from)).chain(rows).collect();
    if rows.len() == 1 {
        return Ok(());
    }
    let hidden = rows.split_off(rows.len().min(MOST_ROWS + 1)).len();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    writeln!(f)?;
    for row in &rows {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        write!(f, "\n{}", cells.join("  ").trim_end())?;
    }
    if hidden > 0 {
        write!(f, "\n... and {hidden} more, which to_dict() lists")?;
    }
    Ok(())
}

fn line(source: &Option<Source>) -> String {
    let name = |file: &str| file.rsplit(['/', '\\']).next().unwrap_or(file).to_owned();
    source
        .as_ref()
        .map_or_else(|| "-".into(), |source| format!("{}:{}", name(&source.file), source.line))
}

fn size(bytes: usize) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
    let scaled = bytes as f64 / 1024f64.powi(power as i32);
    if power == 0 { format!("{bytes} B") } else { format!("{scaled:.1} {unit}") }
}
