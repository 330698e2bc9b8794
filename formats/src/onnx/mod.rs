//! The part of ONNX's schema that a writer of plain graphs needs. Tags are those of `onnx.proto`.

mod sizes;

use std::collections::HashSet;
use std::io::{self, Write};

use devices::{DType, TensorType};
use prost::Message;

use crate::unpack::invalid;

const OPSET: i64 = 18;
const IR_VERSION: i64 = 8;
/// Protobuf's readers refuse a longer message.
const MOST_BYTES: usize = i32::MAX as usize;

#[derive(PartialEq, Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(string, tag = "2")]
    producer_name: String,
    #[prost(string, tag = "3")]
    producer_version: String,
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    opset_import: Vec<OperatorSet>,
}

#[derive(PartialEq, Message)]
struct OperatorSet {
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(PartialEq, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<ValueInfo>,
}

#[derive(PartialEq, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
}

/// A reader tells an absent field from a zero, so the single values are optional.
#[derive(PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(string, optional, tag = "4")]
    s: Option<String>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    ints: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

#[derive(PartialEq, Message)]
pub struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(bytes = "vec", optional, tag = "9")]
    raw_data: Option<Vec<u8>>,
}

#[derive(PartialEq, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    ty: Option<Type>,
}

#[derive(PartialEq, Message)]
struct Type {
    #[prost(message, optional, tag = "1")]
    tensor: Option<TypeOfTensor>,
}

#[derive(PartialEq, Message)]
struct TypeOfTensor {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, optional, tag = "2")]
    shape: Option<Dimensions>,
}

#[derive(PartialEq, Message)]
struct Dimensions {
    #[prost(message, repeated, tag = "1")]
    all: Vec<Dimension>,
}

#[derive(PartialEq, Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    size: Option<i64>,
    #[prost(string, optional, tag = "2")]
    name: Option<String>,
}

/// ONNX's number for an element type.
pub fn type_code(dtype: DType) -> i32 {
    match dtype {
        DType::Float32 => 1,
        DType::UInt8 => 2,
        DType::Int8 => 3,
        DType::UInt16 => 4,
        DType::Int16 => 5,
        DType::Int32 => 6,
        DType::Int64 => 7,
        DType::Bool => 9,
        DType::Float16 => 10,
        DType::Float64 => 11,
        DType::UInt32 => 12,
        DType::UInt64 => 13,
        DType::BFloat16 => 16,
    }
}

impl Attribute {
    fn named(name: &str, kind: i32) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }

    pub fn float(name: &str, value: f64) -> Self {
        Self { f: Some(value as f32), ..Self::named(name, 1) }
    }

    pub fn int(name: &str, value: usize) -> Self {
        Self { i: Some(value as i64), ..Self::named(name, 2) }
    }

    pub fn text(name: &str, value: &str) -> Self {
        Self { s: Some(value.into()), ..Self::named(name, 3) }
    }

    pub fn ints(name: &str, values: impl IntoIterator<Item = usize>) -> Self {
        let ints = values.into_iter().map(|value| value as i64).collect();
        Self { ints, ..Self::named(name, 7) }
    }

    pub fn dtype(name: &str, dtype: DType) -> Self {
        Self::int(name, type_code(dtype) as usize)
    }
}

impl Tensor {
    pub fn new(name: String, ty: &TensorType, elements: Vec<u8>) -> Self {
        let dims = ty.shape.iter().map(|&size| size as i64).collect();
        Self { dims, data_type: type_code(ty.dtype), name, raw_data: Some(elements) }
    }
}

impl ValueInfo {
    pub fn new(name: String, ty: &TensorType) -> Self {
        let all = ty
            .shape
            .iter()
            .map(|&size| Dimension { size: Some(size as i64), name: None })
            .collect();
        let tensor = TypeOfTensor { element: type_code(ty.dtype), shape: Some(Dimensions { all }) };
        Self { name, ty: Some(Type { tensor: Some(tensor) }) }
    }
}

impl Graph {
    /// Drops the nodes and initializers that no output depends on.
    fn prune(&mut self) {
        let mut live: HashSet<String> = self.outputs.iter().map(|y| y.name.clone()).collect();
        self.nodes.reverse();
        self.nodes.retain(|node| {
            let is_live = node.outputs.iter().any(|name| live.contains(name));
            live.extend(node.inputs.iter().filter(|_| is_live).cloned());
            is_live
        });
        self.nodes.reverse();
        self.initializers.retain(|tensor| live.contains(&tensor.name));
    }

    /// Writes a whole model.
    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        self.prune();
        let model = Model {
            ir_version: IR_VERSION,
            producer_name: "Sporeling".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(self),
            opset_import: vec![OperatorSet { version: OPSET }],
        };
        match model.encoded_len() {
            ..=MOST_BYTES => out.write_all(&model.encode_to_vec()),
            bytes => Err(invalid(format!("it needs {bytes} bytes, and an ONNX file holds 2 GiB"))),
        }
    }
}
