//! Reads a checkpoint in two stages: all of its structure, then the data that the caller wants.

use std::io::{self, Read, Seek};
use std::ops::Range;

use crc32fast::Hasher;
use devices::TensorType;

use super::wire::Cursor;
use super::{Content, Format, Kind, Listed, ckpt, quoted, safetensors};

/// Small enough to be summed while it is still in the cache.
const CRC_BUFFER_BYTES: usize = 256 << 10;

/// How files start that are often taken for checkpoints.
const LOOKALIKES: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a zip archive, such as PyTorch and NumPy write"),
    (b"\x80\x02", "a Python pickle"),
    (b"\x80\x03", "a Python pickle"),
    (b"\x80\x04", "a Python pickle"),
    (b"\x80\x05", "a Python pickle"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x1f\x8b", "compressed with gzip"),
    (b"version https://git-lfs", "a Git LFS pointer, whose file 'git lfs pull' fetches"),
    (b"<!doctype", "a web page"),
    (b"<html", "a web page"),
];

pub struct Reader<R> {
    file: Cursor<R>,
    format: Format,
    entries: Vec<Listed>,
    crc: Option<u32>,
}

impl<R: Read + Seek> Reader<R> {
    /// Checks the structure of the whole file, and reads none of its data.
    pub fn open(stream: R, format: Format) -> io::Result<Self> {
        let mut file = Cursor::new(stream)?;
        if file.length() == 0 {
            invalid!("it is empty");
        }
        let index = match format {
            Format::Ckpt => ckpt::index(&mut file),
            Format::Safetensors => safetensors::index(&mut file),
        };
        match index {
            Ok(index) => Ok(Self { file, format, entries: index.entries, crc: index.crc }),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                check_kind_of_file(&file.bytes(0..file.length().min(32))?, format)?;
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// In the order of the file, or for safetensors of the names.
    pub fn entries(&self) -> &[Listed] {
        &self.entries
    }

    /// The string that `entry` holds, or the type of its tensor.
    pub fn content(&mut self, entry: &Listed) -> io::Result<Content<TensorType>> {
        match &entry.kind {
            Kind::Tensor(ty) => Ok(Content::Tensor(ty.clone())),
            Kind::Text => {
                let data = self.file.bytes(entry.pieces[0].clone())?;
                ckpt::text(&entry.name, &data).map(Content::Text)
            }
            Kind::Unsupported(ty) => {
                invalid!("{} has the unsupported type {}", quoted(&entry.name), quoted(ty))
            }
        }
    }

    /// Reads a tensor's elements into `target`, which has as many bytes as its type.
    pub fn read_into(&mut self, entry: &Listed, mut target: &mut [u8]) -> io::Result<()> {
        assert_eq!(target.len() as u64, entry.bytes());
        for piece in &entry.pieces {
            let (part, rest) = target.split_at_mut((piece.end - piece.start) as usize);
            self.file.read_at(piece.start, part)?;
            target = rest;
        }
        Ok(())
    }

    /// Compares the file with its CRC. Says whether it has one.
    pub fn check_crc(&mut self) -> io::Result<bool> {
        let Some(stored) = self.crc else { return Ok(false) };
        let (file, mut crc) = (&mut self.file, Hasher::new());
        match self.format {
            Format::Ckpt => sum(&mut crc, file, 0..file.length() - ckpt::TRAILER_BYTES as u64)?,
            Format::Safetensors => {
                for Listed { name, kind, pieces } in &self.entries {
                    crc.update(name.as_bytes());
                    match (kind, pieces[0].clone()) {
                        (Kind::Tensor(ty), data) if safetensors::is_integer_scalar(ty) => {
                            safetensors::sum_integer(&mut crc, ty.dtype, &file.bytes(data)?);
                        }
                        (_, data) => sum(&mut crc, file, data)?,
                    }
                }
            }
        }
        let found = crc.finalize();
        if found != stored {
            invalid!("it is damaged: its CRC is {found}, but it was saved with {stored}");
        }
        Ok(true)
    }
}

fn sum(crc: &mut Hasher, file: &mut Cursor<impl Read + Seek>, range: Range<u64>) -> io::Result<()> {
    let length_from = |start: u64| (range.end - start).min(CRC_BUFFER_BYTES as u64) as usize;
    let mut buffer = vec![0; length_from(range.start)];
    range.clone().step_by(CRC_BUFFER_BYTES).try_for_each(|start| {
        let part = &mut buffer[..length_from(start)];
        file.read_at(start, part).map(|()| crc.update(part))
    })
}

/// Says what a file is that could not be read, if its `start` shows it to be of another kind.
fn check_kind_of_file(start: &[u8], format: Format) -> io::Result<()> {
    let (is_ckpt, is_safetensors) = (start[0] == 0x0A, start.get(4..9) == Some(b"\0\0\0\0{"));
    let starts_with =
        |mark: &[u8]| start.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark));
    let lookalike = LOOKALIKES.iter().find(|(mark, _)| starts_with(mark));
    match (format, lookalike) {
        (Format::Safetensors, _) if is_safetensors => Ok(()),
        (Format::Ckpt, _) if is_safetensors => invalid!("it is a safetensors file, not a .ckpt"),
        (_, Some((_, kind))) => invalid!("it is not a MindSpore checkpoint, but {kind}"),
        (Format::Ckpt, _) if is_ckpt => Ok(()),
        (Format::Ckpt, _) => invalid!("it is not a MindSpore checkpoint, or is an encrypted one"),
        (Format::Safetensors, _) if start.len() < 9 => Ok(()),
        (Format::Safetensors, _) => invalid!("it is not a safetensors file"),
    }
}
