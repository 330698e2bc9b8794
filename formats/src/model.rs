//! Sporeling's own model files, which hold a graph and its tensors. `docs/export.md` has the layout.
//!
//! Invariant: a file of any earlier version can be read, so no tag below may change its meaning.

use std::io::{self, Read, Seek, SeekFrom, Write};

use crc32fast::Hasher;
use devices::{DType, Shape, TensorType};
use prost::Message;

use crate::line::{Line, whole};
use crate::unpack::invalid;

const MAGIC: &[u8; 16] = b"\x89SPORELING-MODEL";
const VERSION: u32 = 1;
/// The magic, the version and the graph's length.
const HEADER_BYTES: usize = 28;
const CRC_BYTES: u64 = 4;
/// The field that names the producer, near the start of MindSpore's own files.
const MINDSPORE_MARK: &[u8] = b"\x12\x09MindSpore";

/// Values are numbered in order: the inputs, the tensors, then the outputs of each node.
#[derive(Clone, PartialEq, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub inputs: Vec<Declared>,
    /// Their elements follow the graph, in this order.
    #[prost(message, repeated, tag = "2")]
    pub tensors: Vec<Declared>,
    #[prost(message, repeated, tag = "3")]
    pub nodes: Vec<Node>,
    #[prost(uint32, repeated, tag = "4")]
    pub results: Vec<u32>,
    #[prost(message, repeated, tag = "5")]
    pub writes: Vec<Update>,
    /// JSON that says how Python nests the inputs and the results. It may be empty.
    #[prost(string, tag = "6")]
    pub signature: String,
    /// None, or the graph at two values of a size of its inputs. See [`Graph::towards`].
    #[prost(message, repeated, tag = "7")]
    pub samples: Vec<Graph>,
    /// In a sample, that value.
    #[prost(uint64, tag = "8")]
    pub size: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Declared {
    /// Only a parameter has one.
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub dtype: String,
    #[prost(uint64, repeated, tag = "3")]
    pub shape: Vec<u64>,
    #[prost(bool, tag = "4")]
    pub trainable: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Node {
    #[prost(string, tag = "1")]
    pub operator: String,
    #[prost(uint32, repeated, tag = "2")]
    pub inputs: Vec<u32>,
    /// How many values it makes.
    #[prost(uint32, tag = "3")]
    pub outputs: u32,
    #[prost(message, repeated, tag = "4")]
    pub attributes: Vec<Attribute>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(sint64, repeated, tag = "2")]
    pub ints: Vec<i64>,
    #[prost(double, repeated, tag = "3")]
    pub floats: Vec<f64>,
    #[prost(string, tag = "4")]
    pub text: String,
}

/// After a call, the tensor with the number `target` has `value`.
#[derive(Clone, PartialEq, Message)]
pub struct Update {
    #[prost(uint32, tag = "1")]
    pub target: u32,
    #[prost(uint32, tag = "2")]
    pub value: u32,
}

impl Graph {
    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    pub fn from_bytes(bytes: &[u8]) -> io::Result<Self> {
        Self::decode(bytes).map_err(|_| invalid("its graph is damaged"))
    }

    /// This sample at `size`, where each number lies on the line through its own and `other`'s.
    pub fn towards(&self, other: &Self, size: u64) -> Option<Self> {
        let sizes = [self.size, other.size].map(u64::cast_signed);
        let at = |own: i64, other: i64| Line::through(sizes, [own, other])?.at(size.cast_signed());
        let mut graph = Self { size, ..self.clone() };
        for (own, other) in graph.inputs.iter_mut().zip(&other.inputs) {
            for (own, other) in own.shape.iter_mut().zip(&other.shape) {
                *own = at(own.cast_signed(), other.cast_signed())?.try_into().ok()?;
            }
        }
        for (own, other) in graph.nodes.iter_mut().zip(&other.nodes) {
            for (own, other) in own.attributes.iter_mut().zip(&other.attributes) {
                for (own, &other) in own.ints.iter_mut().zip(&other.ints) {
                    *own = at(*own, other)?;
                }
                for (own, &other) in own.floats.iter_mut().zip(&other.floats) {
                    if own.to_bits() != other.to_bits() {
                        *own = at(whole(*own)?, whole(other)?)? as f64;
                    }
                }
            }
        }
        Some(graph)
    }

    /// The value that `inputs` have for the size in which `samples` differ.
    pub fn free_size(samples: &[Self], inputs: &[Declared]) -> Option<u64> {
        let [first, second, ..] = samples else { return None };
        let shapes = first.inputs.iter().zip(&second.inputs).zip(inputs);
        let mut sizes =
            shapes.flat_map(|((a, b), own)| a.shape.iter().zip(&b.shape).zip(&own.shape));
        sizes.find(|((a, b), _)| a != b).map(|(_, &size)| size)
    }

    /// The graph for other inputs than its own, if its samples give one.
    pub fn for_inputs(&self, inputs: &[Declared]) -> Option<Self> {
        let size = Self::free_size(&self.samples, inputs).filter(|_| self.inputs != inputs)?;
        let graph = self.samples[0].towards(&self.samples[1], size)?;
        Some(Self { tensors: self.tensors.clone(), ..graph })
    }
}

impl Declared {
    pub fn of(ty: &TensorType) -> Self {
        let shape = ty.shape.iter().map(|&size| size as u64).collect();
        Self { dtype: ty.dtype.to_string(), shape, ..Self::default() }
    }

    pub fn ty(&self) -> io::Result<TensorType> {
        let shape: Option<Shape> = self.shape.iter().map(|&size| size.try_into().ok()).collect();
        let ty = shape.zip(DType::from_name(&self.dtype));
        let ty = ty.map(|(shape, dtype)| TensorType { shape, dtype });
        ty.filter(|ty| ty.check_size().is_ok())
            .ok_or_else(|| invalid("one of its tensors has a type that no tensor can have"))
    }
}

/// `elements` gives the bytes of each of the graph's tensors in turn.
pub fn write(
    out: &mut dyn Write,
    graph: &Graph,
    elements: impl Iterator<Item = io::Result<Vec<u8>>>,
) -> io::Result<()> {
    let graph = graph.to_bytes();
    out.write_all(MAGIC)?;
    out.write_all(&VERSION.to_le_bytes())?;
    out.write_all(&(graph.len() as u64).to_le_bytes())?;
    out.write_all(&graph)?;
    out.write_all(&crc32fast::hash(&graph).to_le_bytes())?;
    let mut crc = Hasher::new();
    for bytes in elements {
        let bytes = bytes?;
        crc.update(&bytes);
        out.write_all(&bytes)?;
    }
    out.write_all(&crc.finalize().to_le_bytes())
}

/// Reads the tensors of a file in turn.
pub struct Reader<R> {
    stream: R,
    crc: Hasher,
}

impl<R: Read + Seek> Reader<R> {
    /// The file's length agrees with the graph that comes back.
    pub fn open(mut stream: R) -> io::Result<(Self, Graph)> {
        let length = stream.seek(SeekFrom::End(0))?;
        stream.rewind()?;
        let mut header = Vec::new();
        stream.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header)?;
        let graph_bytes = graph_length(&header)?;
        let framing = HEADER_BYTES as u64 + 2 * CRC_BYTES;
        let cut_off = |needed: u64| {
            invalid(format!("it is cut off or damaged: it has {length} bytes, but needs {needed}"))
        };
        let mut needed = framing.saturating_add(graph_bytes);
        if needed > length {
            return Err(cut_off(needed));
        }
        let mut bytes = Vec::new();
        stream.by_ref().take(graph_bytes).read_to_end(&mut bytes)?;
        check_crc(&mut stream, crc32fast::hash(&bytes), "graph")?;
        let graph = Graph::from_bytes(&bytes)?;
        for tensor in &graph.tensors {
            needed = needed.saturating_add(tensor.ty()?.bytes() as u64);
        }
        if needed != length {
            return Err(cut_off(needed));
        }
        Ok((Self { stream, crc: Hasher::new() }, graph))
    }

    pub fn read_next(&mut self, target: &mut [u8]) -> io::Result<()> {
        self.stream.read_exact(target)?;
        self.crc.update(target);
        Ok(())
    }

    /// Checks the tensors, once all are read.
    pub fn finish(mut self) -> io::Result<()> {
        check_crc(&mut self.stream, self.crc.finalize(), "tensors")
    }
}

fn graph_length(header: &[u8]) -> io::Result<u64> {
    if header.windows(MINDSPORE_MARK.len()).any(|bytes| bytes == MINDSPORE_MARK) {
        return Err(invalid(
            "MindSpore itself exported it, in a format that Sporeling does not read; \
             export the network from Sporeling, or bring its weights over in a checkpoint",
        ));
    }
    let Some(rest) = header.strip_prefix(MAGIC) else {
        return Err(invalid("it is not a model that Sporeling exported, or it is damaged"));
    };
    let fields = rest.split_first_chunk().and_then(|(a, b)| Some((a, b.try_into().ok()?)));
    let (version, length) = fields.ok_or_else(|| invalid("it is cut off"))?;
    match u32::from_le_bytes(*version) {
        1..=VERSION => Ok(u64::from_le_bytes(length)),
        other => Err(invalid(format!(
            "its format has version {other}, and this release reads versions up to {VERSION}"
        ))),
    }
}

fn check_crc(stream: &mut impl Read, found: u32, part: &str) -> io::Result<()> {
    let mut stored = [0; CRC_BYTES as usize];
    stream.read_exact(&mut stored)?;
    if u32::from_le_bytes(stored) != found {
        return Err(invalid(format!("it is damaged: the checksum of its {part} is wrong")));
    }
    Ok(())
}
