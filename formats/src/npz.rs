//! NumPy's `.npz` format: an uncompressed zip archive of `.npy` files.

use std::io::{self, Read, Seek, SeekFrom, Write};

use devices::{Array, Machine};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::npy;
use crate::unpack::invalid;

/// Safely below the 4 GiB at which a member needs the zip64 extension.
const LARGE_BYTES: usize = 1 << 31;

/// The arrays must be contiguous and on the host.
pub fn write(members: &[(String, Array)], stream: &mut dyn Write) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(stream);
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, array) in members {
        let options = stored.large_file(array.ty().bytes() >= LARGE_BYTES);
        archive.start_file(format!("{name}.npy"), options)?;
        npy::write(array, &mut archive)?;
    }
    archive.finish()?;
    Ok(())
}

/// Each member with its name, in the archive's order.
pub fn read(machine: &Machine, mut stream: impl Read + Seek) -> io::Result<Vec<(String, Array)>> {
    let length = stream.seek(SeekFrom::End(0))?;
    let mut archive =
        ZipArchive::new(stream).map_err(|_| invalid("it is not a whole npz archive"))?;
    let count = archive.len();
    let member = |index| {
        let mut file = archive.by_index(index)?;
        let (name, size) = (String::from_utf8_lossy(file.name_raw()), file.size().min(length));
        let name = name.trim_end_matches(".npy").to_owned();
        let array = npy::read(machine, &mut file, size)?;
        // The checksum is tested once the member's end is reached.
        io::copy(&mut file, &mut io::sink())?;
        Ok((name, array))
    };
    (0..count).map(member).collect()
}
