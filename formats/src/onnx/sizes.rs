//! Frees one size of a graph's inputs, given the graph at three values of that size.
//!
//! The graphs may differ only in constants that follow the size linearly. Nodes that read the size
//! from an input take the place of those.

use devices::{DType, TensorType};
use prost::Message;

use super::{Attribute, Dimension, Graph, Node, Tensor, ValueInfo, type_code};
use crate::line::{Line, whole};

/// A constant with more bytes is no list of sizes.
const MOST_BYTES: usize = 256;

impl Graph {
    /// The graph in few bytes, with checksums in place of its large constants.
    pub fn into_sketch(mut self) -> Vec<u8> {
        self.prune();
        self.initializers = self.initializers.iter().map(Tensor::sketch).collect();
        self.encode_to_vec()
    }

    /// `sketches` are of the first two `sizes`, and this graph is of the third. The free dimensions
    /// get `name`. `None` if the three differ in any other way.
    pub fn free_size(mut self, sketches: [&[u8]; 2], sizes: [i64; 3], name: &str) -> Option<Self> {
        self.prune();
        let [mut a, mut b] = [Self::decode(sketches[0]).ok()?, Self::decode(sketches[1]).ok()?];
        let count = self.initializers.len();
        if [&a, &b].iter().any(|g| g.nodes != self.nodes || g.initializers.len() != count) {
            return None;
        }
        let line = |values: [i64; 3]| {
            let line = Line::through([sizes[0], sizes[1]], [values[0], values[1]])?;
            (line.at(sizes[2])? == values[2]).then_some(line)
        };
        let mut source = None;
        for ((own, a), b) in self.declared().zip(a.declared()).zip(b.declared()) {
            let (tensor, a, b) = (own.name.clone(), a.dimensions()?, b.dimensions()?);
            for (axis, own) in own.dimensions()?.iter_mut().enumerate() {
                let values = [a.get(axis)?.size?, b.get(axis)?.size?, own.size?];
                if values == sizes {
                    source.get_or_insert((tensor.clone(), axis));
                }
                if values != [values[0]; 3] {
                    *own = Dimension { size: None, name: (values == sizes).then(|| name.into()) };
                }
            }
        }
        let (input, axis) = source?;
        let (mut head, size) = (Self::default(), format!("{input}/size"));
        let shape = head.add("Shape", &[&input], format!("{input}/shape"), Vec::new());
        let axis = head.add_ints(format!("{input}/axis"), &[], [axis as i64]);
        head.add("Gather", &[&shape, &axis], size.clone(), Vec::new());
        let others = a.initializers.iter().zip(&b.initializers);
        for (own, (a, b)) in std::mem::take(&mut self.initializers).into_iter().zip(others) {
            if a == b && *a == own.sketch() {
                head.initializers.push(own);
                continue;
            }
            let [a, b, c] = [a, b, &own].map(|x| x.ints().filter(|_| x.dims == own.dims));
            let values = a?.into_iter().zip(b?).zip(c?);
            let lines: Vec<_> = values.map(|((a, b), c)| line([a, b, c])).collect::<Option<_>>()?;
            head.add_lines(own, &lines, &size);
        }
        head.nodes.append(&mut self.nodes);
        Some(Self { nodes: head.nodes, initializers: head.initializers, ..self })
    }

    fn declared(&mut self) -> impl Iterator<Item = &mut ValueInfo> {
        self.inputs.iter_mut().chain(&mut self.outputs)
    }

    /// Computes what was the constant `old` from the size.
    fn add_lines(&mut self, old: Tensor, lines: &[Line], size: &str) {
        let part = |part: &str| format!("{}/{part}", old.name);
        let shape: Vec<_> = old.dims.iter().map(|&size| size as usize).collect();
        let slopes = self.add_ints(part("slopes"), &shape, lines.iter().map(|line| line.slope));
        let starts = self.add_ints(part("starts"), &shape, lines.iter().map(|line| line.start));
        let rises = self.add("Mul", &[size, &slopes], part("rises"), Vec::new());
        let ints = self.add("Add", &[&rises, &starts], part("ints"), Vec::new());
        self.add("Cast", &[&ints], old.name, vec![Attribute::int("to", old.data_type as usize)]);
    }

    fn add(
        &mut self,
        operator: &str,
        inputs: &[&str],
        name: String,
        with: Vec<Attribute>,
    ) -> String {
        self.nodes.push(Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            outputs: vec![name.clone()],
            name: name.clone(),
            operator: operator.into(),
            attributes: with,
        });
        name
    }

    fn add_ints(
        &mut self,
        name: String,
        shape: &[usize],
        ints: impl IntoIterator<Item = i64>,
    ) -> String {
        let bytes = ints.into_iter().flat_map(i64::to_le_bytes).collect();
        self.initializers.push(Tensor::new(
            name.clone(),
            &TensorType::new(shape, DType::Int64),
            bytes,
        ));
        name
    }
}

impl ValueInfo {
    fn dimensions(&mut self) -> Option<&mut Vec<Dimension>> {
        Some(&mut self.ty.as_mut()?.tensor.as_mut()?.shape.as_mut()?.all)
    }
}

impl Tensor {
    fn sketch(&self) -> Self {
        let raw_data = self.raw_data.as_ref().map(|bytes| match bytes.len() {
            ..=MOST_BYTES => bytes.clone(),
            _ => crc32fast::hash(bytes).to_le_bytes().into(),
        });
        Self {
            dims: self.dims.clone(),
            data_type: self.data_type,
            name: self.name.clone(),
            raw_data,
        }
    }

    /// The elements of a small tensor, if they are whole numbers.
    fn ints(&self) -> Option<Vec<i64>> {
        let bytes = self.raw_data.as_ref().filter(|bytes| bytes.len() <= MOST_BYTES)?;
        let dtype = DType::ALL.into_iter().find(|&dtype| type_code(dtype) == self.data_type)?;
        let int = |bytes: &[u8]| match dtype {
            DType::Int64 => Some(i64::from_le_bytes(bytes.try_into().ok()?)),
            DType::Int32 => Some(i32::from_le_bytes(bytes.try_into().ok()?).into()),
            DType::Float32 => whole(f32::from_le_bytes(bytes.try_into().ok()?).into()),
            DType::Float64 => whole(f64::from_le_bytes(bytes.try_into().ok()?)),
            _ => None,
        };
        bytes.chunks(dtype.size()).map(int).collect()
    }
}
