//! The console of a terminal that can move its cursor, on rustyline.
//!
//! Rustyline has no continuation prompt, so a block starts on the row below the prompt. Its
//! lines then align, have the whole width, and can be copied from the screen as they are.

use std::io;

use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{CompletionType, Config, Event, EventHandler};
use unicode_width::UnicodeWidthChar;

use crate::composer::Draft;
use crate::console::{Console, Reading};
use crate::helper::Helper;
use crate::keys::{Handover, Keys};
use crate::tty::{self, SavedModes};
use crate::{Interpreter, Status, history, style};

const TAB_STOP: usize = 8;

pub struct Editor<'a> {
    rustyline: rustyline::Editor<Helper<'a>, MemHistory>,
    keys: Keys,
    /// Without colour, and with it.
    prompt: (String, String),
    /// What rustyline left on the screen, just above the cursor.
    shown: Option<Shown>,
}

struct Shown {
    buffer: String,
    with_hint: bool,
}

impl<'a> Editor<'a> {
    pub fn new(interpreter: &'a dyn Interpreter, past: &[String]) -> io::Result<Self> {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .completion_prompt_limit(usize::MAX)
            .bell_style(rustyline::config::BellStyle::None)
            .max_history_size(history::KEPT_ENTRIES)
            .map_err(io::Error::other)?
            .build();
        let recall = MemHistory::with_config(&config);
        let mut rustyline =
            rustyline::Editor::with_history(config, recall).map_err(io::Error::other)?;
        let keys = Keys::default();
        rustyline.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(keys.clone())));
        rustyline.set_helper(Some(Helper { interpreter, keys: keys.clone(), size: (0, 0) }));

        let mut editor = Self { rustyline, keys, prompt: Default::default(), shown: None };
        for entry in past {
            editor.remember(entry);
        }
        Ok(editor)
    }

    fn size(&mut self) -> (usize, usize) {
        self.rustyline.dimensions().map_or((80, 24), |(x, y)| (x.into(), y.into()))
    }

    fn erase_shown(&mut self) -> io::Result<()> {
        let Some(shown) = self.shown.take() else { return Ok(()) };
        let columns = self.size().0;
        let rows = rows_filled(&[self.prompt.0.as_str(), &shown.buffer].concat(), columns);
        tty::write(&format!("\x1b[{rows}A\r\x1b[J"))
    }

    fn hand_over(&mut self, handover: Handover) -> Reading {
        let Handover { buffer, cursor, indent_is_suggested, shows_hint, strokes, .. } = handover;
        let start = usize::from(buffer.starts_with('\n'));
        let (before, after) = buffer[start..].split_at(cursor.saturating_sub(start));
        let edited = Draft { before: before.into(), after: after.into(), indent_is_suggested };
        self.shown = Some(Shown { buffer, with_hint: shows_hint });
        Reading::Strokes { edited, strokes }
    }
}

impl Console for Editor<'_> {
    fn begin(&mut self, status: &Status) -> io::Result<SavedModes> {
        self.prompt = style::prompt(status);
        let modes = SavedModes::new()?;
        tty::hold_keys()?;
        // A row of spaces wraps only after unfinished output, which the prompt would overwrite.
        tty::write(&format!("{}\r", " ".repeat(self.size().0)))?;
        Ok(modes)
    }

    fn read(&mut self, draft: &Draft) -> io::Result<Reading> {
        self.erase_shown()?;
        let size = self.size();
        if let Some(helper) = self.rustyline.helper_mut() {
            helper.size = size;
        }
        self.keys.begin(draft.indent_is_suggested);
        let before = [lead(&draft.text()), &draft.before].concat();
        let result = self.rustyline.readline_with_initial(&self.prompt, (&before, &draft.after));
        match (result, self.keys.take_handover()) {
            (Err(ReadlineError::Eof), Some(handover)) => Ok(self.hand_over(handover)),
            (Err(ReadlineError::Eof), None) => Ok(Reading::End),
            (Err(ReadlineError::Interrupted), _) => {
                tty::write("\x1b[J")?;
                Ok(Reading::Cancelled)
            }
            (Err(ReadlineError::Io(error)), _) if error.kind() == io::ErrorKind::InvalidData => {
                tty::discard_input()?;
                tty::note("the input is not UTF-8, so this entry is dropped");
                Ok(Reading::Cancelled)
            }
            (Err(error), _) => Err(io::Error::other(error)),
            (Ok(buffer), _) => Ok(self.hand_over(Handover::entered(buffer))),
        }
    }

    fn accept(&mut self, code: &str) -> io::Result<()> {
        let buffer = [lead(code), code].concat();
        if self.shown.take_if(|shown| shown.buffer == buffer && !shown.with_hint).is_some() {
            return Ok(());
        }
        self.erase_shown()?;
        if style::wants_colour() {
            tty::write(&format!("{}{}\n", self.prompt.1, style::highlight(&buffer)))
        } else {
            tty::write(&format!("{}{buffer}\n", self.prompt.0))
        }
    }

    fn show(&mut self, text: &str) -> io::Result<()> {
        self.erase_shown()?;
        tty::write(&format!("{}\n", text.trim_end()))
    }

    fn remember(&mut self, entry: &str) -> bool {
        self.rustyline.add_history_entry([lead(entry), entry].concat()).unwrap_or(false)
    }
}

/// What stands between the prompt and `code`.
fn lead(code: &str) -> &'static str {
    if code.contains('\n') { "\n" } else { "" }
}

/// The rows that rustyline draws `text` on, counting that of a cursor after it.
fn rows_filled(text: &str, columns: usize) -> usize {
    let (mut rows, mut column) = (1, 0);
    for c in text.chars() {
        let width = if c == '\t' { TAB_STOP - column % TAB_STOP } else { c.width().unwrap_or(0) };
        column += width;
        if c == '\n' || column > columns {
            (rows, column) = (rows + 1, width);
        }
    }
    rows + usize::from(column == columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_count_wrapping_and_wide_characters() {
        for (text, rows) in [("", 1), ("abc", 1), ("abcd", 2), ("abcd\ne", 2), ("abc日本", 3)] {
            assert_eq!(rows_filled(text, 4), rows, "{text:?}");
        }
    }
}
