//! NumPy's `.npy` format, for row-major arrays in this machine's byte order.

use std::io::{self, Read, Write};

use devices::{Array, DType, Device, MAX_RANK, Machine, ShapeText, TensorType};

use crate::unpack::invalid;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The magic, the version and the length of the header.
const PREAMBLE_BYTES: usize = MAGIC.len() + 4;
const ALIGNMENT: usize = 64;

/// NumPy's name for the type. It has no `BFloat16`.
fn descriptor(dtype: DType) -> Option<String> {
    let kind = match dtype {
        DType::BFloat16 => return None,
        DType::Bool => 'b',
        _ if dtype.is_float() => 'f',
        _ if dtype.is_signed() => 'i',
        _ => 'u',
    };
    let order = match dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    Some(format!("{order}{kind}{}", dtype.size()))
}

/// The elements of a contiguous array on the host.
pub(crate) fn memory(array: &Array) -> *mut [u8] {
    assert!(array.geometry().is_contiguous() && array.device() == Device::Cpu);
    let skipped = if array.ty().count() == 0 { 0 } else { array.geometry().offset };
    let start = array.buffer().start().wrapping_add(skipped * array.dtype().size());
    std::ptr::slice_from_raw_parts_mut(start, array.ty().bytes())
}

/// `array` must be contiguous and on the host.
pub fn write(array: &Array, stream: &mut dyn Write) -> io::Result<()> {
    let (dtype, shape) = (array.dtype(), ShapeText(array.shape()));
    let descriptor = descriptor(dtype).ok_or_else(|| invalid(format!("NumPy has no {dtype}")))?;
    let header = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': {shape}, }}");
    let length = (PREAMBLE_BYTES + header.len() + 1).next_multiple_of(ALIGNMENT) - PREAMBLE_BYTES;
    stream.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    writeln!(stream, "{header:0$}", length - 1)?;
    // SAFETY: the array's elements lie inside its buffer, which it keeps alive.
    stream.write_all(unsafe { &*memory(array) })
}

/// Reads an array from a stream that holds `length` bytes.
pub fn read(machine: &Machine, stream: &mut dyn Read, length: u64) -> io::Result<Array> {
    let mut preamble = [0; PREAMBLE_BYTES];
    stream.read_exact(&mut preamble).map_err(|_| invalid("its header is cut off"))?;
    let Some(&[1, 0, low, high]) = preamble.strip_prefix(MAGIC) else {
        return Err(invalid("it is not in version 1 of the npy format"));
    };
    let mut header = vec![0; u16::from_le_bytes([low, high]).into()];
    stream.read_exact(&mut header).map_err(|_| invalid("its header is cut off"))?;
    let ty = parse_header(&String::from_utf8_lossy(&header))
        .ok_or_else(|| invalid("its header describes no row-major array of plain numbers"))?;
    let held = length.saturating_sub((PREAMBLE_BYTES + header.len()) as u64);
    if ty.check_size().is_err() || ty.bytes() as u64 != held {
        return Err(invalid(format!("its {held} bytes of data are not a whole {ty}")));
    }
    let array = machine.empty(&ty, Device::Cpu).map_err(io::Error::other)?;
    let memory = memory(&array);
    // SAFETY: the array is new, so nothing else sees its elements, and they are zeroed before a
    // reference to them is made.
    stream.read_exact(unsafe {
        memory.cast::<u8>().write_bytes(0, memory.len());
        &mut *memory
    })?;
    Ok(array)
}

fn parse_header(header: &str) -> Option<TensorType> {
    let after = |key: &str| Some(header.split_once(&format!("'{key}':"))?.1.trim_start());
    after("fortran_order")?.strip_prefix("False")?;
    let (name, _) = after("descr")?.strip_prefix('\'')?.split_once('\'')?;
    let dtype = DType::ALL.into_iter().find(|&dtype| descriptor(dtype).as_deref() == Some(name))?;
    Some(TensorType::new(&parse_shape(after("shape")?)?, dtype))
}

/// The tuple at the start of `text`, such as `(2, 3)`.
pub(crate) fn parse_shape(text: &str) -> Option<Vec<usize>> {
    let (sizes, _) = text.strip_prefix('(')?.split_once(')')?;
    let sizes = sizes.split(',').map(str::trim).filter(|size| !size.is_empty());
    let shape: Vec<usize> = sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?;
    (shape.len() <= MAX_RANK).then_some(shape)
}
