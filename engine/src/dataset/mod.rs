//! The parts of a data pipeline that are too slow for a host language: parsing and resizing.

mod resize;

use std::io;
use std::path::Path;

use devices::{Array, Error, ErrorKind, Result};
use eager::{Readable, Runtime};
use formats::{cifar, idx};

pub use resize::{Interpolation, resize};

/// The bytes of an IDX file, which must have `rank` axes.
pub fn read_idx(runtime: &Runtime, path: &Path, rank: u8) -> Result<Array> {
    let idx = parse(runtime, path, |file| idx::read(file, rank))?;
    runtime.machine().array(&idx.shape, &idx.bytes)
}

/// The images of a CIFAR-10 file, with channels last, and their labels.
pub fn read_cifar10(runtime: &Runtime, path: &Path) -> Result<(Array, Array)> {
    let cifar::Records { pixels, labels } = parse(runtime, path, cifar::read)?;
    let ([height, width, channels], machine) = (cifar::IMAGE_SHAPE, runtime.machine());
    let images = machine.array(&[labels.len(), height, width, channels], &pixels)?;
    Ok((images, machine.array(&[labels.len()], &labels)?))
}

pub(crate) fn parse<T: Send>(
    runtime: &Runtime,
    path: &Path,
    read: impl FnOnce(io::BufReader<Box<dyn Readable>>) -> io::Result<T> + Send,
) -> Result<T> {
    let file = io::BufReader::new(runtime.files().open(path)?);
    runtime.run_sized(usize::MAX, || read(file)).map_err(|cause| file_error("read", path, cause))
}

pub(crate) fn file_error(action: &str, path: &Path, cause: io::Error) -> Error {
    let kind = match cause.kind() {
        io::ErrorKind::InvalidData => ErrorKind::Value,
        io::ErrorKind::OutOfMemory => ErrorKind::Memory,
        _ => ErrorKind::Io,
    };
    Error::new(kind, format!("cannot {action} '{}': {cause}", path.display()))
}
