//! The two parts of one row.

use std::io;

use rmpv::Value;

use super::{Column, Kind, Schema};
use crate::unpack::invalid;

/// A flat map needs no more, and a deeper one must not use up the stack.
const MOST_DEPTH: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Cell {
    Int(i64),
    Float(f64),
    Text(String),
    /// Bytes, or an array's little-endian elements.
    Bytes(Vec<u8>),
}

pub struct Row {
    pub raw: Vec<u8>,
    pub blob: Vec<u8>,
}

impl Row {
    /// `cells` are in the order of the columns.
    pub fn encode(schema: &Schema, cells: &[Cell]) -> io::Result<Self> {
        let (mut map, mut blob, blobs) = (Vec::new(), Vec::new(), schema.blobs().count());
        for (Column { name, kind }, cell) in schema.columns.iter().zip(cells) {
            let mut enter = |value: Value| map.push((name.as_str().into(), value));
            let mut append = |bytes: &[u8]| {
                if blobs > 1 {
                    blob.extend((bytes.len() as u64).to_be_bytes());
                }
                blob.extend(bytes);
            };
            match (kind, cell) {
                (Kind::Int, Cell::Int(int)) => enter((*int).into()),
                (Kind::Float, Cell::Float(float)) => enter((*float).into()),
                (Kind::Text, Cell::Text(text)) => enter(text.as_str().into()),
                (Kind::Blob, Cell::Bytes(bytes)) => append(bytes),
                (Kind::Packed(width), Cell::Bytes(bytes)) => append(&pack(bytes, *width)?),
                _ => return Err(invalid(format!("the value of '{name}' has the wrong type"))),
            }
        }
        // MindSpore's readers expect both parts to hold something.
        if map.is_empty() {
            map.push(("id".into(), 0.into()));
        }
        if blobs == 0 {
            blob = vec![0; 4];
        }
        let mut raw = Vec::new();
        rmpv::encode::write_value(&mut raw, &Value::Map(map))?;
        Ok(Self { raw, blob })
    }

    /// One cell for each column.
    pub fn decode(&self, schema: &Schema) -> io::Result<Vec<Cell>> {
        let map = rmpv::decode::read_value_with_max_depth(&mut &self.raw[..], MOST_DEPTH)
            .map_err(|fault| invalid(format!("a row is damaged: {fault}")))?;
        let (mut rest, blobs) = (&self.blob[..], schema.blobs().count());
        let mut next_blob = || match blobs {
            1 => Some(rest),
            _ => {
                let length = u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?);
                rest.split_off(..usize::try_from(length).ok()?)
            }
        };
        let cell = |Column { name, kind }: &Column| {
            let value = &map[name.as_str()];
            let cell = match kind {
                Kind::Int => value.as_i64().map(Cell::Int),
                Kind::Float => value.as_f64().map(Cell::Float),
                Kind::Text => value.as_str().map(|text| Cell::Text(text.into())),
                Kind::Blob => next_blob().map(|bytes| Cell::Bytes(bytes.into())),
                Kind::Packed(width) => next_blob().and_then(|x| unpack(x, *width)).map(Cell::Bytes),
            };
            cell.ok_or_else(|| invalid(format!("a row's '{name}' is damaged")))
        };
        schema.columns.iter().map(cell).collect()
    }
}

fn sign_extended(bytes: &[u8]) -> i64 {
    let mut wide = [if bytes[bytes.len() - 1] < 0x80 { 0 } else { 0xFF }; 8];
    wide[..bytes.len()].copy_from_slice(bytes);
    i64::from_le_bytes(wide)
}

/// The count, two bits for each integer that say whether it takes 1, 2, 4 or 8 bytes, and those.
fn pack(elements: &[u8], width: usize) -> io::Result<Vec<u8>> {
    let count =
        u32::try_from(elements.len() / width).map_err(|_| invalid("an array is too long"))?;
    let mut packed = count.to_be_bytes().to_vec();
    packed.resize(4 + (count as usize).div_ceil(4), 0);
    for (at, element) in elements.chunks_exact(width).enumerate() {
        let suffices = |&code: &u8| sign_extended(&element[..1 << code]) == sign_extended(element);
        let code = (0..4).find(suffices).expect("an integer fits its own width");
        packed[4 + at / 4] |= code << (6 - 2 * (at % 4));
        packed.extend(&element[..1 << code]);
    }
    Ok(packed)
}

fn unpack(mut packed: &[u8], width: usize) -> Option<Vec<u8>> {
    let count = u32::from_be_bytes(packed.split_off(..4)?.try_into().ok()?) as usize;
    let (codes, mut elements) = (packed.split_off(..count.div_ceil(4))?, Vec::new());
    for at in 0..count {
        let code = codes[at / 4] >> (6 - 2 * (at % 4)) & 3;
        elements.extend(&sign_extended(packed.split_off(..1 << code)?).to_le_bytes()[..width]);
    }
    Some(elements)
}
