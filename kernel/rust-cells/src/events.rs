//! The way back to Python.

use std::env;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

use serde_json::Value;

pub fn report(event: &Value) {
    // If Python has gone, this process is about to be ended.
    let _ = inherited("SPORELING_CELL_EVENTS").write_all(format!("{event}\n").as_bytes());
}

/// The descriptor whose number Python put in `variable`.
pub fn inherited(variable: &str) -> ManuallyDrop<File> {
    let descriptor = env::var(variable).ok().and_then(|number| number.parse().ok());
    let descriptor = descriptor.expect("this program is started by Sporeling's %%rust");
    // SAFETY: Python opened the descriptor for this process, and nothing here closes it.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) })
}
