//! MindSpore's `.ckpt`: one protobuf message, which a CRC trailer may follow.
//!
//! ```text
//! message File   { repeated Entry entry = 1; }
//! message Entry  { string name = 1; oneof { Tensor tensor = 2; HashTable table = 3; } }
//! message Tensor { repeated int64 dims = 1; string type = 2; bytes data = 3; }
//! ```
//!
//! A large tensor spans neighbouring entries, each of which repeats its name, type and dims.

use std::io::{self, Read, Seek, Write};
use std::ops::Range;

use devices::DType;
use prost::encoding::{WireType, encode_key, encode_varint};

use super::wire::{Cursor, Field};
use super::{Content, Elements, Entry, Index, Kind, Listed, Summed, checked_type, quoted};

/// MindSpore's piece size, which keeps an entry well below protobuf's limit of 2 GiB.
pub const PIECE_BYTES: usize = 512 << 20;
/// The mark, then the CRC-32 of all earlier bytes as a big-endian number.
pub const TRAILER_BYTES: usize = 17;
const TRAILER_MARK: &[u8] = b"crc_num";
const TEXT_TYPE: &str = "str";

const FILE_ENTRY: u32 = 1;
const ENTRY_NAME: u32 = 1;
const ENTRY_TENSOR: u32 = 2;
const ENTRY_TABLE: u32 = 3;
const TENSOR_DIMS: u32 = 1;
const TENSOR_TYPE: u32 = 2;
const TENSOR_DATA: u32 = 3;

pub fn write(
    out: &mut dyn Write,
    entries: &[Entry<impl Elements>],
    crc: bool,
    piece_bytes: usize,
) -> io::Result<()> {
    let mut crc = crc.then(crc32fast::Hasher::new);
    let mut summed = Summed { out: &mut *out, crc: crc.as_mut() };
    for Entry { name, content } in entries {
        match content {
            Content::Tensor(tensor) => {
                let ty = tensor.ty();
                let label = Label { name, dims: &ty.shape, ty: &ty.dtype.to_string() };
                let mut pieces = Pieces::start(&mut summed, label, ty.bytes(), piece_bytes)?;
                tensor.write_to(&mut pieces)?;
                assert_eq!(pieces.left, 0, "a tensor writes as many bytes as its type has");
            }
            Content::Text(text) => {
                let letters = if text.is_empty() { "\0" } else { text }.chars();
                let data: Vec<u8> = letters.flat_map(|c| u32::from(c).to_le_bytes()).collect();
                summed.write_all(&Label { name, dims: &[0], ty: TEXT_TYPE }.encode(data.len()))?;
                summed.write_all(&data)?;
            }
        }
    }
    let Some(crc) = crc else { return Ok(()) };
    out.write_all(&[TRAILER_MARK, &[0; 6], &crc.finalize().to_be_bytes()].concat())
}

/// What every piece of an entry repeats.
struct Label<'a> {
    name: &'a str,
    dims: &'a [usize],
    ty: &'a str,
}

impl Label<'_> {
    /// All of an entry but its `data` bytes, which come last.
    fn encode(&self, data: usize) -> Vec<u8> {
        // A field that starts with `start`, and that `rest` more bytes complete.
        let field = |number, start: &[u8], rest: usize| {
            let mut bytes = Vec::new();
            encode_key(number, WireType::LengthDelimited, &mut bytes);
            encode_varint((start.len() + rest) as u64, &mut bytes);
            [&bytes, start].concat()
        };
        let mut tensor = Vec::new();
        for &size in self.dims {
            encode_key(TENSOR_DIMS, WireType::Varint, &mut tensor);
            encode_varint(size as u64, &mut tensor);
        }
        tensor.extend(field(TENSOR_TYPE, self.ty.as_bytes(), 0));
        tensor.extend(field(TENSOR_DATA, &[], data));
        let name = field(ENTRY_NAME, self.name.as_bytes(), 0);
        field(FILE_ENTRY, &[name, field(ENTRY_TENSOR, &tensor, data)].concat(), data)
    }
}

/// Takes a tensor's bytes, and opens a new entry whenever a piece is full.
struct Pieces<'a> {
    out: &'a mut dyn Write,
    label: Label<'a>,
    piece_bytes: usize,
    left: usize,
    left_in_piece: usize,
}

impl<'a> Pieces<'a> {
    fn start(
        out: &'a mut dyn Write,
        label: Label<'a>,
        bytes: usize,
        piece_bytes: usize,
    ) -> io::Result<Self> {
        let mut pieces = Self { out, label, piece_bytes, left: bytes, left_in_piece: 0 };
        pieces.open_piece()?;
        Ok(pieces)
    }

    fn open_piece(&mut self) -> io::Result<()> {
        self.left_in_piece = self.left.min(self.piece_bytes);
        self.out.write_all(&self.label.encode(self.left_in_piece))
    }
}

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.left_in_piece == 0 && self.left > 0 {
            self.open_piece()?;
        }
        let written = self.out.write(&bytes[..bytes.len().min(self.left_in_piece)])?;
        self.left_in_piece -= written;
        self.left -= written;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub fn index(file: &mut Cursor<impl Read + Seek>) -> io::Result<Index> {
    let (mut entries, mut crc) = (Vec::<Listed>::new(), None);
    // The bytes that the last entry's pieces hold so far.
    let mut held = 0;
    while file.position() < file.length() {
        crc = trailer(file)?;
        if crc.is_some() {
            break;
        }
        let (FILE_ENTRY, Field::Bytes(range)) = file.field(file.length())? else {
            return file.damaged();
        };
        let next = entry(file, range.end)?;
        match entries.last_mut() {
            Some(last) if continues(last, held, &next) => {
                held += next.bytes();
                last.pieces.extend(next.pieces);
            }
            _ => {
                held = next.bytes();
                entries.push(next);
            }
        }
    }
    entries.iter().try_for_each(check_complete)?;
    Ok(Index { entries, crc })
}

/// The CRC, if the rest of the file is a trailer. Data that ends like one is never looked at.
fn trailer(file: &mut Cursor<impl Read + Seek>) -> io::Result<Option<u32>> {
    let rest = file.position()..file.length();
    if rest.end - rest.start > TRAILER_BYTES as u64 {
        return Ok(None);
    }
    let bytes = file.bytes(rest.clone())?;
    if !bytes.iter().zip(TRAILER_MARK).all(|(byte, expected)| byte == expected) {
        return file.go_to(rest.start).map(|()| None);
    }
    file.check_within(rest.start + TRAILER_BYTES as u64, rest.end)?;
    let number = bytes[TRAILER_MARK.len()..].iter().fold(0, |n, &byte| n << 8 | u128::from(byte));
    u32::try_from(number).map(Some).or_else(|_| file.damaged())
}

fn continues(last: &Listed, held: u64, next: &Listed) -> bool {
    let is_short = matches!(&last.kind, Kind::Tensor(ty) if held < ty.bytes() as u64);
    is_short && last.name == next.name && last.kind == next.kind
}

fn check_complete(entry: &Listed) -> io::Result<()> {
    match &entry.kind {
        Kind::Tensor(ty) if entry.bytes() != ty.bytes() as u64 => invalid!(
            "it is cut off or damaged: {} is {ty}, which takes {} bytes, but has {}",
            quoted(&entry.name),
            ty.bytes(),
            entry.bytes()
        ),
        _ => Ok(()),
    }
}

fn entry(file: &mut Cursor<impl Read + Seek>, end: u64) -> io::Result<Listed> {
    let (mut name, mut tensor, mut is_table) = (None, None, false);
    while file.position() < end {
        match file.field(end)? {
            (ENTRY_NAME, Field::Bytes(range)) => name = Some(string(file, range)?),
            (ENTRY_TENSOR, Field::Bytes(range)) => tensor = Some(Tensor::read(file, range.end)?),
            (ENTRY_TABLE, Field::Bytes(range)) => {
                is_table = true;
                file.go_to(range.end)?;
            }
            _ => return file.damaged(),
        }
    }
    match (name, tensor) {
        (Some(name), Some(tensor)) => {
            Ok(Listed { kind: tensor.kind(&name)?, name, pieces: vec![tensor.data] })
        }
        (Some(name), None) if is_table => {
            Ok(Listed { name, kind: Kind::Unsupported("hash table".into()), pieces: Vec::new() })
        }
        _ => file.damaged(),
    }
}

fn string(file: &mut Cursor<impl Read + Seek>, range: Range<u64>) -> io::Result<String> {
    String::from_utf8(file.bytes(range)?).or_else(|_| file.damaged())
}

struct Tensor {
    dims: Vec<usize>,
    ty: String,
    data: Range<u64>,
}

impl Tensor {
    fn read(file: &mut Cursor<impl Read + Seek>, end: u64) -> io::Result<Self> {
        let (mut dims, mut ty, mut data) = (Vec::new(), None, None);
        let mut add_axis = |size| {
            // One axis too many is enough to have the shape refused.
            if dims.len() <= devices::MAX_RANK {
                dims.push(usize::try_from(size).unwrap_or(usize::MAX));
            }
        };
        while file.position() < end {
            match file.field(end)? {
                (TENSOR_DIMS, Field::Number(size)) => add_axis(size),
                (TENSOR_DIMS, Field::Bytes(packed)) => {
                    while file.position() < packed.end {
                        add_axis(file.varint(packed.end)?);
                    }
                }
                (TENSOR_TYPE, Field::Bytes(range)) => ty = Some(string(file, range)?),
                (TENSOR_DATA, Field::Bytes(range)) => {
                    file.go_to(range.end)?;
                    data = Some(range);
                }
                _ => return file.damaged(),
            }
        }
        ty.zip(data).map_or_else(|| file.damaged(), |(ty, data)| Ok(Self { dims, ty, data }))
    }

    fn kind(&self, name: &str) -> io::Result<Kind> {
        let Some(dtype) = DType::from_name(&self.ty) else {
            let is_text = self.ty == TEXT_TYPE;
            return Ok(if is_text { Kind::Text } else { Kind::Unsupported(self.ty.clone()) });
        };
        // MindSpore up to 2.2 gives a scalar the dims of an empty vector.
        let is_scalar = self.dims == [0] && !self.data.is_empty();
        checked_type(name, if is_scalar { &[] } else { &self.dims }, dtype).map(Kind::Tensor)
    }
}

/// Decodes UTF-32, which NumPy pads with NULs.
pub fn text(name: &str, data: &[u8]) -> io::Result<String> {
    let (words, rest) = data.as_chunks();
    let letters = words.iter().map(|&word| char::from_u32(u32::from_le_bytes(word)));
    match letters.collect::<Option<String>>() {
        Some(text) if rest.is_empty() => Ok(text.trim_end_matches('\0').into()),
        _ => invalid!("the string {} is damaged", quoted(name)),
    }
}
