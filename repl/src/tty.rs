//! The terminal device: what it can do, and its modes.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{
    FlushArg, LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcflush, tcgetattr, tcsetattr,
};

/// Whether the terminal can move its cursor. The names are those that rustyline refuses.
pub fn can_edit() -> bool {
    let name = env::var("TERM").unwrap_or_default().to_lowercase();
    io::stdout().is_terminal() && !matches!(name.as_str(), "dumb" | "cons25" | "emacs")
}

pub fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

pub fn note(text: &str) {
    // With standard error closed there is nobody to tell.
    _ = writeln!(io::stderr(), "sporeling: {text}");
}

pub fn discard_input() -> io::Result<()> {
    Ok(tcflush(io::stdin(), FlushArg::TCIFLUSH)?)
}

pub fn has_input() -> bool {
    let stdin = io::stdin();
    poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
}

/// How long a read waits for a key before it reports the end of input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    None,
    /// A tenth of a second, which bridges the gaps in a paste over a network.
    Brief,
    Endless,
}

pub fn set_patience(patience: Patience) -> io::Result<()> {
    change_modes(|modes| {
        let characters = &mut modes.control_chars;
        characters[SpecialCharacterIndices::VMIN as usize] = (patience == Patience::Endless).into();
        characters[SpecialCharacterIndices::VTIME as usize] = (patience == Patience::Brief).into();
    })
}

/// Keeps keys unread and unseen while no editor is reading them.
pub fn hold_keys() -> io::Result<()> {
    change_modes(|modes| modes.local_flags.remove(LocalFlags::ECHO | LocalFlags::ICANON))
}

fn change_modes(change: impl FnOnce(&mut Termios)) -> io::Result<()> {
    let mut modes = tcgetattr(io::stdin())?;
    change(&mut modes);
    Ok(tcsetattr(io::stdin(), SetArg::TCSANOW, &modes)?)
}

/// Restores the terminal's modes when dropped.
pub struct SavedModes(Termios);

impl SavedModes {
    pub fn new() -> io::Result<Self> {
        Ok(Self(tcgetattr(io::stdin())?))
    }
}

impl Drop for SavedModes {
    fn drop(&mut self) {
        // It fails only when the terminal is gone.
        _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}
