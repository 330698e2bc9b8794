//! Checkpoints: named tensors and strings, in MindSpore's `.ckpt` format or as safetensors.
//!
//! Elements pass between the stream and the caller's memory, and are never held here. A file that
//! is at fault gives an error of kind `InvalidData`, whose text is a clause about the file.

/// Returns an error that blames the data.
macro_rules! invalid {
    ($($message:tt)+) => {
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!($($message)+)))
    };
}

mod ckpt;
mod reader;
mod safetensors;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;

use devices::{DType, ShapeText, TensorType};

pub use reader::Reader;

const _: () = assert!(cfg!(target_endian = "little"), "elements are stored as they lie in memory");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Ckpt,
    Safetensors,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry<T> {
    pub name: String,
    pub content: Content<T>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content<T> {
    Tensor(T),
    Text(String),
}

/// A tensor that can be written.
pub trait Elements {
    fn ty(&self) -> TensorType;

    /// Writes every element in row-major order. It may be called more than once.
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()>;
}

/// An entry of a file, found but not yet read.
#[derive(Clone, Debug)]
pub struct Listed {
    pub name: String,
    kind: Kind,
    /// Where its data lies in the file.
    pieces: Vec<Range<u64>>,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Tensor(TensorType),
    Text,
    /// Refused only when it is read, so that the rest of the file can be.
    Unsupported(String),
}

/// What a file holds, with every size checked against the file's length.
struct Index {
    entries: Vec<Listed>,
    crc: Option<u32>,
}

impl Format {
    /// The format whose name, and file extension, is `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        [("ckpt", Self::Ckpt), ("safetensors", Self::Safetensors)]
            .into_iter()
            .find_map(|(own, format)| (own == name).then_some(format))
    }

    /// Refuses entries that a file of this format could not give back.
    pub fn check<T>(self, entries: &[Entry<T>]) -> io::Result<()> {
        let mut names = HashSet::new();
        if let Some(Entry { name, .. }) = entries.iter().find(|entry| !names.insert(&entry.name)) {
            invalid!("two entries are named {}", quoted(name));
        }
        match self {
            Self::Ckpt => Ok(()),
            Self::Safetensors => safetensors::tensors_of(entries).map(drop),
        }
    }

    /// Writes a whole file, with a CRC-32 if `crc`.
    pub fn write(
        self,
        out: &mut dyn Write,
        entries: &[Entry<impl Elements>],
        crc: bool,
    ) -> io::Result<()> {
        self.check(entries)?;
        match self {
            Self::Ckpt => ckpt::write(out, entries, crc, ckpt::PIECE_BYTES),
            Self::Safetensors => safetensors::write(out, entries, crc),
        }
    }
}

impl Listed {
    fn bytes(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.end - piece.start).sum()
    }
}

fn checked_type(name: &str, shape: &[usize], dtype: DType) -> io::Result<TensorType> {
    let ty = TensorType::new(shape, dtype);
    if ty.check_size().is_err() {
        let shown = &shape[..shape.len().min(devices::MAX_RANK + 1)];
        invalid!("{} has the impossible shape {}", quoted(name), ShapeText(shown));
    }
    Ok(ty)
}

/// Text from a file, made fit for a terminal.
fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(200).flat_map(char::escape_debug).collect();
    format!("'{shown}'")
}

/// Adds what passes through to a CRC-32, if there is one.
struct Summed<'a, W> {
    out: W,
    crc: Option<&'a mut crc32fast::Hasher>,
}

impl<W: Write> Write for Summed<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.crc.iter_mut().for_each(|crc| crc.update(&bytes[..written]));
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
