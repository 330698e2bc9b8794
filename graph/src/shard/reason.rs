//! Why the sharder inserted a collective.

use std::fmt;
use std::sync::Arc;

use devices::ranks::Layout;
use eager::Origin;

use crate::ir::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It joins the partial results that the producer left.
    Finishes,
    /// It takes the value from one layout towards another.
    Moves,
    /// It is a part of the consumer's own work, as a halo is. The value is its first operand.
    Serves,
}

/// A node of the graph of whole tensors.
#[derive(Clone, Debug)]
pub struct Party {
    pub operator: &'static str,
    pub origin: Arc<Origin>,
    /// Its place among that graph's nodes.
    pub position: usize,
}

/// One redistribution may take several collectives, and then each has the same two layouts.
#[derive(Clone, Debug)]
pub struct Reason {
    pub cause: Cause,
    /// In the graph of whole tensors.
    pub value: Id,
    /// `None` for an input of the step.
    pub producer: Option<Party>,
    /// `None` if the value is returned, stored, or a weight's gradient.
    pub consumer: Option<Party>,
    pub from: Layout,
    pub to: Layout,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cause, from, to, .. } = self;
        let producer = self.producer.as_ref().map(|party| party.operator);
        let consumer = self.consumer.as_ref().map_or("the step's result", |party| party.operator);
        match (cause, producer) {
            (Cause::Serves, _) => write!(f, "{consumer} works across a cut axis"),
            (Cause::Finishes, Some(producer)) => write!(f, "joins {producer}'s partial results"),
            (_, Some(producer)) => {
                write!(f, "moves {producer}'s result from {from} to {to} for {consumer}")
            }
            (_, None) => write!(f, "moves an input from {from} to {to} for {consumer}"),
        }
    }
}
