//! IDX, the format of MNIST: two zero bytes, a type, a rank, big-endian sizes, and the elements.

use std::io::{self, Read, Seek};

use devices::ShapeText;

use crate::unpack::{Unpacked, invalid};

const UNSIGNED_BYTE: u8 = 0x08;

#[derive(Debug)]
pub struct Idx {
    pub shape: Vec<usize>,
    /// In row-major order.
    pub bytes: Vec<u8>,
}

/// Reads an array of unsigned bytes that has `rank` axes, gzipped or not.
pub fn read(file: impl Read + Seek, rank: u8) -> io::Result<Idx> {
    let mut stream = Unpacked::new(file)?;
    let shape = read_shape(&mut stream, rank)?;
    let shown = ShapeText(&shape);
    let cut_off = || invalid(format!("it is cut off: its header promises the shape {shown}"));
    let count = shape.iter().try_fold(1u64, |count, &size| count.checked_mul(size as u64));
    let count = count.filter(|&count| count < stream.limit).ok_or_else(cut_off)?;
    if count == 0 {
        return Err(invalid(format!("it holds no data: its shape is {shown}")));
    }
    // Asking for more reaches the end of a gzip stream, where its checksum is compared.
    let bytes = stream.up_to(count + 1)?;
    match (bytes.len() as u64).cmp(&count) {
        std::cmp::Ordering::Less => Err(cut_off()),
        std::cmp::Ordering::Equal => Ok(Idx { shape, bytes }),
        std::cmp::Ordering::Greater => {
            Err(invalid(format!("it holds more than the shape {shown} in its header")))
        }
    }
}

fn read_shape(stream: &mut Unpacked, rank: u8) -> io::Result<Vec<usize>> {
    let length = 4 + 4 * usize::from(rank);
    let header = stream.up_to(length as u64)?;
    match header[..] {
        [0, 0, UNSIGNED_BYTE, found, ..] if found != rank => {
            Err(invalid(format!("its array has rank {found}, not {rank}")))
        }
        [] | [0] | [0, 0] | [0, 0, UNSIGNED_BYTE, ..] if header.len() < length => {
            Err(invalid("it is cut off inside its header"))
        }
        [0, 0, UNSIGNED_BYTE, _, ref sizes @ ..] => {
            Ok(sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect())
        }
        [0, 0, 0x09 | 0x0b..=0x0e, ..] => Err(invalid("its elements are not unsigned bytes")),
        _ => Err(invalid("it is not an IDX file")),
    }
}
