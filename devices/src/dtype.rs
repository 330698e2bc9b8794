//! Element types.

use std::fmt;

use half::{bf16, f16};

use crate::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    BFloat16,
    Float32,
    Float64,
}

impl DType {
    /// Every type, in the order of its discriminant.
    pub const ALL: [Self; 13] = {
        use DType::*;
        [
            Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, BFloat16,
            Float32, Float64,
        ]
    };

    /// Bytes in one element.
    #[inline]
    pub fn size(self) -> usize {
        crate::with_element!(self, T => size_of::<T>())
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float16 | Self::BFloat16 | Self::Float32 | Self::Float64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// The type that prints as `name`, such as `Float32`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.to_string() == name)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A boolean element. Shared memory may hold any byte, so Rust's `bool` cannot stand for it.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Bool(pub u8);

/// A Rust type that stores one [`DType`].
///
/// # Safety
/// Every bit pattern of `DTYPE.size()` bytes must be a valid value.
pub unsafe trait Element: Copy + Default + Send + Sync + 'static {
    const DTYPE: DType;
    fn to_scalar(self) -> Scalar;
    /// Converts as a cast does: floats truncate and integers wrap.
    fn from_scalar(value: Scalar) -> Self;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident, $to:expr, $from:expr;)+) => {$(
        // SAFETY: these are plain numbers, valid for every bit pattern.
        unsafe impl Element for $type {
            const DTYPE: DType = DType::$dtype;
            #[inline(always)]
            fn to_scalar(self) -> Scalar {
                let convert: fn(Self) -> Scalar = $to;
                convert(self)
            }
            #[inline(always)]
            fn from_scalar(value: Scalar) -> Self {
                let convert: fn(Scalar) -> Self = $from;
                convert(value)
            }
        }
    )+};
}

elements! {
    Bool: Bool, |x| Scalar::Bool(x.0 != 0), |s| Bool(s.to_bool().into());
    i8: Int8, |x| Scalar::Int(x.into()), |s| s.to_i64() as i8;
    i16: Int16, |x| Scalar::Int(x.into()), |s| s.to_i64() as i16;
    i32: Int32, |x| Scalar::Int(x.into()), |s| s.to_i64() as i32;
    i64: Int64, Scalar::Int, Scalar::to_i64;
    u8: UInt8, |x| Scalar::Int(x.into()), |s| s.to_i64() as u8;
    u16: UInt16, |x| Scalar::Int(x.into()), |s| s.to_i64() as u16;
    u32: UInt32, |x| Scalar::Int(x.into()), |s| s.to_i64() as u32;
    u64: UInt64, Scalar::UInt, Scalar::to_u64;
    f16: Float16, |x| x.to_f64().into(), |s| f16::from_f64(s.to_f64());
    bf16: BFloat16, |x| x.to_f64().into(), |s| bf16::from_f64(s.to_f64());
    f32: Float32, |x| f64::from(x).into(), |s| s.to_f64() as f32;
    f64: Float64, Scalar::from, Scalar::to_f64;
}

/// Evaluates `$body` with `$T` standing for the [`Element`] type of `$dtype`.
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@arms $dtype, $T, $body, Bool $crate::Bool, Int8 i8, Int16 i16,
            Int32 i32, Int64 i64, UInt8 u8, UInt16 u16, UInt32 u32, UInt64 u64,
            Float16 $crate::f16, BFloat16 $crate::bf16, Float32 f32, Float64 f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),+) => {
        match $dtype {
            $($crate::DType::$name => {
                type $T = $type;
                $body
            })+
        }
    };
}
