//! Single numbers of any element type.

use std::fmt;
use std::hash::{Hash, Hasher};

/// A float that compares by its bits, so that it can be part of a key.
#[derive(Clone, Copy)]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

impl fmt::Debug for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(Real),
}

impl Scalar {
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value as f64,
            Self::UInt(value) => value as f64,
            Self::Float(Real(value)) => value,
        }
    }

    #[inline(always)]
    pub fn to_i64(self) -> i64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value,
            Self::UInt(value) => value as i64,
            Self::Float(Real(value)) => value as i64,
        }
    }

    #[inline(always)]
    pub fn to_u64(self) -> u64 {
        match self {
            Self::Float(Real(value)) if value >= 0.0 => value as u64,
            other => other.to_i64() as u64,
        }
    }

    #[inline(always)]
    pub fn to_bool(self) -> bool {
        self.to_f64() != 0.0
    }
}

impl From<f64> for Scalar {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::Float(Real(value))
    }
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => value.fmt(f),
            Self::UInt(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
        }
    }
}
