//! MindRecord files, version 3.0.
//!
//! A file is a JSON header and then pages of one size. Each row has two parts, and each part
//! follows its length: numbers and strings as a MessagePack map in a raw page, and bytes and arrays
//! in a blob page. MindSpore also wants an SQLite index of the parts, which is the host's to write.

mod row;
mod shard;

use std::io;

use devices::MAX_RANK;
use serde_json::Value as Json;

use crate::unpack::invalid;
pub use row::{Cell, Row};
pub use shard::{Pages, Place, Shard};

/// The columns, in the order of their names.
pub struct Schema {
    pub columns: Vec<Column>,
}

pub struct Column {
    pub name: String,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Int,
    Float,
    Text,
    /// Bytes, or an array of floats.
    Blob,
    /// An array of integers of so many bytes, each of which is stored in as few as it needs.
    Packed(usize),
}

impl Schema {
    /// Reads a map from each name to its `type` and, for an array, its `shape`.
    pub fn new(fields: &Json) -> io::Result<Self> {
        let column = |(name, field): (&String, &Json)| {
            let kind = match (field["type"].as_str().unwrap_or_default(), field.get("shape")) {
                ("int32" | "int64", None) => Kind::Int,
                ("float32" | "float64", None) => Kind::Float,
                ("string", None) => Kind::Text,
                ("bytes", None) | ("float32" | "float64", Some(_)) => Kind::Blob,
                ("int32", Some(_)) => Kind::Packed(4),
                ("int64", Some(_)) => Kind::Packed(8),
                _ => return Err(invalid(format!("the column '{name}' has the type {field}"))),
            };
            if let Some(shape) = field.get("shape").filter(|shape| !is_shape(shape)) {
                return Err(invalid(format!("the column '{name}' has the shape {shape}")));
            }
            Ok(Column { name: name.clone(), kind })
        };
        let fields = fields.as_object().filter(|fields| !fields.is_empty());
        let fields = fields.ok_or_else(|| invalid("it has no schema with a column"))?;
        let mut columns = fields.iter().map(column).collect::<io::Result<Vec<_>>>()?;
        columns.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { columns })
    }

    fn blobs(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.is_blob())
    }
}

/// A size of -1 differs from row to row.
fn is_shape(shape: &Json) -> bool {
    let is_size = |size: &Json| size.as_i64().is_some_and(|size| size >= -1);
    shape.as_array().is_some_and(|sizes| sizes.len() <= MAX_RANK && sizes.iter().all(is_size))
}

impl Column {
    fn is_blob(&self) -> bool {
        matches!(self.kind, Kind::Blob | Kind::Packed(_))
    }
}
