//! A graph as text. The alternate form, `{:#}`, adds each node's full name and source line.

use std::fmt;

use devices::Device;
use eager::{KernelNames, Phase};
use ops::{Op, Operator};

use crate::Graph;
use crate::ir::{Id, Node};

/// Numbers values in the order of their definitions, so that passes leave no gaps.
pub(crate) struct Names(Vec<usize>);

impl Names {
    pub fn new(graph: &Graph) -> Self {
        let inputs = graph.inputs.iter().map(|input| input.id);
        let defined =
            inputs.chain(graph.nodes.iter().flat_map(|node| node.outputs.iter().copied()));
        let mut numbers = vec![usize::MAX; graph.types.len()];
        defined.enumerate().for_each(|(number, id)| numbers[id] = number);
        Self(numbers)
    }

    pub fn number(&self, id: Id) -> usize {
        self.0[id]
    }

    fn list(&self, ids: impl IntoIterator<Item = Id>) -> String {
        ids.into_iter().map(|id| format!("%{}", self.0[id])).collect::<Vec<_>>().join(", ")
    }
}

pub(crate) fn attributes(op: &Op) -> String {
    let between = |text: String, open, close| {
        Some(text[text.find(open)? + 1..text.rfind(close)?].trim().to_owned())
    };
    let inside = match op {
        Op::Communicate(collective) => between(collective.0.to_string(), '(', ')'),
        _ => between(format!("{op:?}"), '{', '}'),
    };
    inside.map_or_else(String::new, |inside| format!(" {{{inside}}}"))
}

fn place(device: Device) -> String {
    if device == Device::Cpu { String::new() } else { format!(" on {device}") }
}

impl Graph {
    fn print_node(
        &self,
        f: &mut fmt::Formatter<'_>,
        node: &Node,
        names: &Names,
        kernels: &mut KernelNames,
    ) -> fmt::Result {
        let (outputs, inputs) = (&node.outputs, &node.inputs);
        let defines = if outputs.is_empty() { "" } else { " = " };
        let (results, operands) = (names.list(outputs.clone()), names.list(inputs.clone()));
        write!(f, "  {results}{defines}{}({operands}){}", node.op.name(), attributes(&node.op))?;
        for (index, ty) in self.types_of(outputs).iter().enumerate() {
            write!(f, "{} {ty}", if index == 0 { " :" } else { "," })?;
        }
        f.write_str(&place(node.device))?;
        if let Some(strategy) = &node.strategy {
            write!(f, " cut {strategy}")?;
        }
        if f.alternate() {
            let origin = &node.origin;
            let prefix = if origin.phase == Phase::Backward { "Gradients/" } else { "" };
            let name = kernels.next(&node.op, origin);
            let name = name.unwrap_or_else(|| format!("{prefix}{}", origin.scope));
            write!(f, "\n      # {}", name.escape_debug())?;
            if let Some(source) = &origin.source {
                write!(f, "  {}", source.to_string().replace('\n', "\\n"))?;
            }
        }
        writeln!(f)
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, mut kernels) = (Names::new(self), KernelNames::default());
        writeln!(f, "graph(")?;
        for input in &self.inputs {
            let (value, name) = (names.list([input.id]), input.name.escape_debug());
            write!(f, "  {value} {name} : {}{}", self.types[input.id], place(input.device))?;
            if let Some(layout) = input.layout.as_ref().filter(|layout| !layout.is_replicated()) {
                write!(f, " cut {layout}")?;
            }
            writeln!(f)?;
        }
        writeln!(f, ") {{")?;
        self.nodes.iter().try_for_each(|node| self.print_node(f, node, &names, &mut kernels))?;
        for output in &self.outputs {
            if let Some(target) = output.writes {
                let name = self.inputs[target].name.escape_debug();
                writeln!(f, "  write {} to {name}", names.list([output.id]))?;
            }
        }
        let results = self.outputs.iter().filter(|output| output.writes.is_none());
        writeln!(f, "  return {}\n}}", names.list(results.map(|output| output.id)))
    }
}
