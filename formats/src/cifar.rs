//! CIFAR-10's binary format: records of one label and three planes of 32 × 32 bytes.

use std::io::{self, Read, Seek};

use crate::unpack::{Unpacked, invalid};

/// Height, width and channels.
pub const IMAGE_SHAPE: [usize; 3] = [32, 32, 3];

const CLASSES: u8 = 10;
const PLANE: usize = IMAGE_SHAPE[0] * IMAGE_SHAPE[1];
const RECORD: usize = 1 + 3 * PLANE;

#[derive(Debug, Default)]
pub struct Records {
    /// One image of [`IMAGE_SHAPE`] for each label, in row-major order.
    pub pixels: Vec<u8>,
    pub labels: Vec<u8>,
}

/// Reads every record of a file, gzipped or not.
pub fn read(file: impl Read + Seek) -> io::Result<Records> {
    let (mut stream, mut records) = (Unpacked::new(file)?, Records::default());
    loop {
        let (record, number) = (stream.up_to(RECORD as u64)?, records.labels.len() + 1);
        match record[..] {
            [] if number == 1 => return Err(invalid("it is empty")),
            [] => return Ok(records),
            [label, ..] if label >= CLASSES => {
                return Err(invalid(format!(
                    "it is not in CIFAR-10's binary format: record {number} has the label {label}"
                )));
            }
            [label, ref planes @ ..] if record.len() == RECORD => records.push(label, planes)?,
            _ => return Err(invalid(format!("it is cut off inside record {number}"))),
        }
    }
}

impl Records {
    fn push(&mut self, label: u8, planes: &[u8]) -> io::Result<()> {
        self.pixels.try_reserve(planes.len())?;
        self.pixels.extend((0..PLANE).flat_map(|at| [0, PLANE, 2 * PLANE].map(|c| planes[c + at])));
        self.labels.push(label);
        Ok(())
    }
}
