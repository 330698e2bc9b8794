//! Tensors spread over ranks, the collectives that move them, and virtual ranks that run both.
//!
//! Invariant: a rank reaches another's data only through a message, so the bytes that
//! [`Collective::bytes_sent`] predicts are the bytes that [`drive`] counts.

mod collective;
mod cut;
mod driver;
mod exchange;
mod layout;
mod port;
mod script;
mod sharded;
mod transfer;

pub use collective::{Collective, Group};
pub use cut::{Cut, MeshAxis};
pub use driver::{Progress, Schedule, drive, drive_stages};
pub use layout::{Layout, Pending};
pub use port::{Label, Port, Receipt};
pub use sharded::Sharded;
pub use transfer::{Transfer, run_collective, run_counted};
