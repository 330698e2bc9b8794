//! The kernel's own log. It goes where standard error first pointed, and never to the notebook.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

static DESTINATION: OnceLock<File> = OnceLock::new();

pub fn keep_standard_error() {
    if let Ok(copy) = io::stderr().as_fd().try_clone_to_owned() {
        _ = DESTINATION.set(copy.into());
    }
}

pub fn line(text: impl Display) {
    if let Some(mut file) = DESTINATION.get() {
        _ = file.write_all(format!("sporeling kernel: {text}\n").as_bytes());
    }
}

pub fn dropped(channel: impl Display, reason: impl Display) {
    line(format_args!("dropped a message on {channel}: {reason}"));
}
