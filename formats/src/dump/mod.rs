//! The files of a tensor dump: its configuration, the names of its files, and its tables.

mod config;
mod index;
mod names;
mod statistics;
mod table;

pub use config::{Config, Layout, Pattern, Selection};
pub use index::Entry;
pub use names::{FileName, Place, Port, escape};
pub use statistics::{Figure, Row, Statistics, elements};
pub use table::{read_table, write_table};
