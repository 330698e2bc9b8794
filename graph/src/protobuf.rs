//! A graph as a protobuf message. `graph.proto` states the schema for readers.

use eager::KernelNames;
use ops::Operator;
use prost::Message;

use crate::ir::{self, Id};
use crate::print::{Names, attributes};

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "1")]
    inputs: Vec<Value>,
    #[prost(message, repeated, tag = "2")]
    nodes: Vec<Node>,
    #[prost(uint64, repeated, tag = "3")]
    results: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    writes: Vec<Write>,
}

#[derive(Message)]
struct Value {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(string, tag = "2")]
    dtype: String,
    #[prost(uint64, repeated, tag = "3")]
    shape: Vec<u64>,
    #[prost(string, tag = "4")]
    name: String,
}

#[derive(Message)]
struct Node {
    #[prost(string, tag = "1")]
    operator: String,
    #[prost(string, tag = "2")]
    full_name: String,
    #[prost(uint64, repeated, tag = "3")]
    inputs: Vec<u64>,
    #[prost(message, repeated, tag = "4")]
    outputs: Vec<Value>,
    #[prost(string, tag = "5")]
    attributes: String,
    #[prost(string, tag = "6")]
    device: String,
    #[prost(string, tag = "7")]
    scope: String,
    #[prost(string, tag = "8")]
    phase: String,
    #[prost(string, tag = "9")]
    file: String,
    #[prost(uint32, tag = "10")]
    line: u32,
}

#[derive(Message)]
struct Write {
    #[prost(uint64, tag = "1")]
    input: u64,
    #[prost(uint64, tag = "2")]
    value: u64,
}

pub fn encode(graph: &ir::Graph) -> Vec<u8> {
    let (names, mut kernels) = (Names::new(graph), KernelNames::default());
    let number = |id: Id| names.number(id) as u64;
    let value = |id: Id, name: &str| Value {
        id: number(id),
        dtype: graph.types[id].dtype.to_string(),
        shape: graph.types[id].shape.iter().map(|&size| size as u64).collect(),
        name: name.into(),
    };
    let node = |ir::Node { op, inputs, outputs, device, origin, .. }: &ir::Node| Node {
        operator: op.name().into(),
        full_name: kernels.next(op, origin).unwrap_or_default(),
        inputs: inputs.iter().map(|&id| number(id)).collect(),
        outputs: outputs.iter().map(|&id| value(id, "")).collect(),
        attributes: attributes(op).trim().into(),
        device: device.name().into(),
        scope: origin.scope.to_string(),
        phase: origin.phase.name().into(),
        file: origin.source.as_ref().map_or_else(String::new, |source| source.file.to_string()),
        line: origin.source.as_ref().map_or(0, |source| source.line),
    };
    let write = |y: &ir::Output| {
        Some(Write { input: number(graph.inputs[y.writes?].id), value: number(y.id) })
    };
    let results = graph.outputs.iter().filter(|y| y.writes.is_none());
    let message = Graph {
        inputs: graph.inputs.iter().map(|input| value(input.id, &input.name)).collect(),
        nodes: graph.nodes.iter().map(node).collect(),
        results: results.map(|y| number(y.id)).collect(),
        writes: graph.outputs.iter().filter_map(write).collect(),
    };
    message.encode_to_vec()
}
