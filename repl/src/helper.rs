//! What rustyline asks while a line is edited: completions, colours and a hint from the history.

use std::borrow::Cow;

use rustyline::completion::{Completer, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hinter, HistoryHinter};
use rustyline::validate::Validator;
use rustyline::{Context, Result};
use unicode_width::UnicodeWidthStr;

use crate::keys::Keys;
use crate::{Completions, Interpreter, style};

pub struct Helper<'a> {
    pub interpreter: &'a dyn Interpreter,
    pub keys: Keys,
    /// The terminal's columns and rows.
    pub size: (usize, usize),
}

impl rustyline::Helper for Helper<'_> {}

impl Validator for Helper<'_> {}

impl Completer for Helper<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> Result<(usize, Vec<Pair>)> {
        let Completions { span, candidates } = self.interpreter.complete(line, cursor);
        if line.get(span.start..cursor).is_none() {
            return Ok((cursor, Vec::new()));
        }
        Ok((span.start, fit_on_screen(candidates, self.size)))
    }
}

/// Shortens the list so that it needs no pager, keeping the prefix that all candidates share.
fn fit_on_screen(mut candidates: Vec<String>, (columns, rows): (usize, usize)) -> Vec<Pair> {
    candidates.sort();
    candidates.dedup();
    let widest = candidates.iter().map(|text| text.width()).fold("(9999 more)".len(), usize::max);
    let room = ((columns / (widest + 2)).max(1) * rows.saturating_sub(3).min(100)).max(2);
    let mut pairs: Vec<_> = candidates
        .into_iter()
        .map(|replacement| Pair { display: replacement.clone(), replacement })
        .collect();
    if pairs.len() > room {
        let hidden = pairs.drain(room - 1..pairs.len() - 1).count() + 1;
        pairs[room - 1].display = format!("({hidden} more)");
    }
    pairs
}

impl Hinter for Helper<'_> {
    type Hint = String;

    fn hint(&self, line: &str, cursor: usize, context: &Context) -> Option<String> {
        // Without colour, a hint would look like typed text.
        if !style::wants_colour() || line.contains('\n') || self.keys.is_handing_over() {
            return None;
        }
        HistoryHinter::new().hint(line, cursor, context)
    }
}

impl Highlighter for Helper<'_> {
    fn highlight<'l>(&self, line: &'l str, _: usize) -> Cow<'l, str> {
        style::highlight(line).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        style::paint(style::DIM, hint).into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind == CmdKind::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_keeps_its_extremes() {
        let candidates = (100..400).map(|number| format!("a{number}")).collect();
        let pairs = fit_on_screen(candidates, (26, 8));
        assert_eq!(pairs.len(), 10);
        assert_eq!(pairs[0].replacement, "a100");
        assert_eq!((&*pairs[9].replacement, &*pairs[9].display), ("a399", "(291 more)"));
    }
}
