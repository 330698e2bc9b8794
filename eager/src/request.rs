//! What the user asks of a primitive's sharding.

use std::fmt;

use devices::ShapeText;
use devices::ranks::Cut;

use crate::Value;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// One for each tensor input. `None` leaves the choice to the compiler.
    pub inputs: Option<Vec<Spread>>,
    pub outputs: Option<Vec<Spread>>,
    /// The primitive's attributes that are strings, ints or bools, as Python prints them.
    pub attributes: Vec<(String, String)>,
}

/// How one tensor is to be cut.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spread {
    /// How many ways each axis is cut. The operator decides which ranks get which block.
    Counts(Vec<i64>),
    /// The user's `Layout` over a mesh of `ranks`, with the text that names it.
    Layout { ranks: usize, cuts: Vec<Cut>, text: String },
}

/// The arguments of a call, to which a strategy's entries belong.
#[derive(Default)]
pub struct Passed {
    /// In order, with those of a list in its place.
    pub tensors: Vec<Value>,
    /// How many arguments are plain numbers.
    pub numbers: usize,
}

impl Request {
    pub fn has_flag(&self, name: &str) -> bool {
        self.attributes.iter().any(|(key, value)| key == name && value == "True")
    }
}

impl Spread {
    pub fn counts(&self) -> Vec<i64> {
        match self {
            Self::Counts(counts) => counts.clone(),
            Self::Layout { cuts, .. } => cuts.iter().map(|cut| cut.count() as i64).collect(),
        }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Counts(counts) => ShapeText(counts).fmt(f),
            Self::Layout { text, .. } => f.write_str(text),
        }
    }
}
