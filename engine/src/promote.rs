//! Which element type a mixed operation has, by MindSpore's rules.
//!
//! A float beats an integer at any width. A plain number is weak: it takes the tensor's type,
//! unless it is of a higher kind. A 0-d tensor is not weak.

use DType::*;
use devices::{DType, Element, Result, Scalar, bail, with_element};

/// The type of `number` when nothing else decides.
pub fn default_dtype(number: Scalar) -> DType {
    match number {
        Scalar::Bool(_) => Bool,
        Scalar::Int(_) => Int64,
        Scalar::UInt(_) => UInt64,
        Scalar::Float(_) => Float32,
    }
}

fn kind(dtype: DType) -> u8 {
    u8::from(dtype != Bool) + u8::from(dtype.is_float())
}

pub fn between_tensors(a: DType, b: DType) -> Result<DType> {
    let (narrow, wide) = if (kind(a), a.size()) <= (kind(b), b.size()) { (a, b) } else { (b, a) };
    Ok(match (narrow, wide) {
        _ if a == b || kind(narrow) < kind(wide) => wide,
        (Float16, BFloat16) | (BFloat16, Float16) => Float32,
        (Int8, UInt8) | (UInt8, Int8) => Int16,
        _ if wide.is_float() || (wide.is_signed() && (narrow.is_signed() || narrow == UInt8)) => {
            wide
        }
        _ => bail!(Type, "there is no common type for {a} and {b}; cast one of them"),
    })
}

/// `weak` is the default type of the plain numbers.
pub fn with_weak(tensor: DType, weak: DType) -> DType {
    if kind(weak) > kind(tensor) { weak } else { tensor }
}

/// The type in which a function that is defined on reals runs.
pub fn to_float(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { Float32 }
}

/// Whether `dtype` holds `number` exactly.
pub fn holds(dtype: DType, number: Scalar) -> bool {
    let stored = with_element!(dtype, T => T::from_scalar(number).to_scalar());
    stored.to_f64() == number.to_f64() || number.to_f64().is_nan()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn promotion_is_symmetric() {
        for (a, b) in DType::ALL.into_iter().flat_map(|a| DType::ALL.map(|b| (a, b))) {
            assert_eq!(between_tensors(a, b).ok(), between_tensors(b, a).ok(), "{a} and {b}");
        }
    }
}
