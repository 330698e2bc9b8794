//! What surrounds an operator: who called it, and what the user asked of it.

use std::fmt;
use std::sync::Arc;

use devices::{Device, ShapeText, Source};

use crate::{MicroLoop, Recompute, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Phase {
    Forward,
    Backward,
    Update,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Forward => "forward",
            Self::Backward => "backward",
            Self::Update => "update",
        }
    }
}

/// Where one call of an operator came from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The path of cells, such as `Default/dense-Dense`.
    pub scope: Arc<str>,
    pub source: Option<Source>,
    pub phase: Phase,
    /// The call whose gradient this one helps to compute.
    pub forward: Option<Arc<Origin>>,
    /// The operator that the user called. A gradient keeps that of its forward call.
    pub operator: Option<&'static str>,
    /// Whether `set_dump` chose the call.
    pub is_marked: bool,
    /// The pipeline stage of the cell that made the call.
    pub stage: Option<usize>,
    pub micro_loop: Option<MicroLoop>,
    pub recompute: Option<Recompute>,
}

impl Origin {
    pub fn new(scope: Arc<str>, source: Option<Source>) -> Self {
        Self {
            scope,
            source,
            phase: Phase::Forward,
            forward: None,
            operator: None,
            is_marked: false,
            stage: None,
            micro_loop: None,
            recompute: None,
        }
    }
}

/// How many ways each axis of each input, and perhaps of each output, is cut.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strategy {
    pub inputs: Vec<Vec<i64>>,
    pub outputs: Option<Vec<Vec<i64>>>,
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cuts: Vec<_> = self.inputs.iter().map(|cuts| ShapeText(cuts)).collect();
        ShapeText(&cuts).fmt(f)
    }
}

/// What the user set on a primitive.
#[derive(Clone, Debug, Default)]
pub struct Annotation {
    pub name: String,
    pub device: Option<Device>,
    pub request: Option<Arc<Request>>,
    /// What `set_dump` said of it, if anything.
    pub dump: Option<bool>,
}
