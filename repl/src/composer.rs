//! Decides where an entry ends, and what Enter does when it does not.
//!
//! Invariant: text that has already arrived is never re-indented, and a blank line in it ends
//! nothing. That is how a paste runs as written on a terminal that does not mark pastes.

use std::collections::VecDeque;

use crate::{Completeness, indent};

/// A key that the composer acts on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stroke {
    Char(char),
    /// Text that the terminal marked as pasted.
    Paste(String),
    Backspace,
    Enter,
    /// Runs the draft, wherever the cursor is.
    Run,
    /// Breaks the line, even if the draft could run.
    NewLine,
    Help,
    EndOfInput,
}

/// The entry being written, split at the cursor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub before: String,
    pub after: String,
    /// The cursor follows automatic indentation, which the user's own would replace.
    pub indent_is_suggested: bool,
}

impl Draft {
    pub fn text(&self) -> String {
        [self.before.as_str(), &self.after].concat()
    }

    pub fn is_block(&self) -> bool {
        self.before.contains('\n') || self.after.contains('\n')
    }

    fn insert(&mut self, text: &str) {
        if std::mem::take(&mut self.indent_is_suggested) && text.starts_with([' ', '\t']) {
            self.before.truncate(self.before.trim_end_matches([' ', '\t']).len());
        }
        self.before.push_str(text);
    }

    fn backspace(&mut self) {
        self.indent_is_suggested = false;
        for _ in 0..indent::backspace_width(&self.before) {
            self.before.pop();
        }
    }

    fn break_and_indent(&mut self) {
        indent::align_clause(&mut self.before);
        let next = indent::next_line(&self.before);
        self.before.push('\n');
        self.before.push_str(&next.text);
        self.after = self.after.trim_start_matches(' ').to_owned();
        self.indent_is_suggested = !next.text.is_empty() && !next.in_brackets;
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    NeedInput,
    Entry(String),
    Help,
    End,
}

#[derive(Default)]
pub struct Composer {
    draft: Draft,
    waiting: VecDeque<Stroke>,
    indents: bool,
    /// The draft was pasted or recalled, so its last block needs no blank line to end it.
    arrived_whole: bool,
}

impl Composer {
    pub fn new(indents: bool) -> Self {
        Self { indents, ..Self::default() }
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// Forgets the draft and all input that is waiting.
    pub fn clear(&mut self) {
        *self = Self::new(self.indents);
    }

    pub fn feed(&mut self, edited: Draft, strokes: Vec<Stroke>) {
        if edited.text() != self.draft.text() {
            // Lines are added here alone, so a block that appears in the editor was recalled.
            self.arrived_whole = edited.is_block() && !self.draft.is_block();
        }
        self.draft = edited;
        self.waiting.extend(strokes);
    }

    /// Applies waiting strokes until one needs the session.
    pub fn advance(&mut self, is_complete: impl Fn(&str) -> Completeness) -> Step {
        while let Some(stroke) = self.waiting.pop_front() {
            let is_paste = matches!(stroke, Stroke::Paste(_));
            match stroke {
                Stroke::Char(c) => self.draft.insert(c.encode_utf8(&mut [0; 4])),
                Stroke::Paste(text) => self.draft.insert(&text),
                Stroke::Backspace => self.draft.backspace(),
                Stroke::Enter if self.is_blank_line_between_entries() => {
                    self.draft = Draft::default();
                }
                Stroke::Enter if self.enter_ends_entry(&is_complete) => return self.take_entry(),
                Stroke::Enter | Stroke::NewLine => self.break_line(),
                Stroke::Run => return self.take_entry(),
                Stroke::Help => return Step::Help,
                Stroke::EndOfInput if self.draft.text().is_empty() => return Step::End,
                Stroke::EndOfInput => {}
            }
            self.arrived_whole = is_paste;
        }
        Step::NeedInput
    }

    fn take_entry(&mut self) -> Step {
        self.arrived_whole = false;
        Step::Entry(std::mem::take(&mut self.draft).text())
    }

    fn break_line(&mut self) {
        if self.indents && self.waiting.is_empty() {
            self.draft.break_and_indent();
        } else {
            self.draft.insert("\n");
        }
    }

    fn is_blank_line_between_entries(&self) -> bool {
        self.draft.text().trim().is_empty() && self.next_waiting_line().is_some()
    }

    fn enter_ends_entry(&self, is_complete: impl Fn(&str) -> Completeness) -> bool {
        if self.draft.is_block() && !self.draft.after.trim().is_empty() {
            return false;
        }
        let mut code = self.draft.text();
        match self.next_waiting_line() {
            Some(next) if continues(&code, &next) => return false,
            Some(_) => code.push_str("\n\n"),
            None if self.arrived_whole => code.push_str("\n\n"),
            None => {}
        }
        !matches!(is_complete(&code), Completeness::Incomplete { .. })
    }

    /// The first waiting line that holds code.
    fn next_waiting_line(&self) -> Option<String> {
        let holds_code = |line: &str| !matches!(line.trim_start().chars().next(), None | Some('#'));
        let mut line = String::new();
        for stroke in &self.waiting {
            match stroke {
                Stroke::Char(c) => line.push(*c),
                Stroke::Enter if !holds_code(&line) => line.clear(),
                _ => break,
            }
        }
        holds_code(&line).then_some(line)
    }
}

/// Whether the line `next` belongs to the same entry as `code`.
fn continues(code: &str, next: &str) -> bool {
    let code = code.trim_start();
    if code.starts_with(">>>") {
        // In a transcript, continuation lines and printed results go with their prompt.
        return !next.trim_start().starts_with(">>>");
    }
    code.starts_with("%%") || next.starts_with([' ', '\t']) || indent::is_later_clause(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Enough of Python: brackets must close, and an indented last line needs a blank one.
    fn is_complete(code: &str) -> Completeness {
        let last = code.rsplit('\n').next().unwrap();
        let open = code.matches('(').count() > code.matches(')').count()
            || code.trim_end().ends_with(':')
            || (last.starts_with(' ') && !last.trim().is_empty());
        if open { Completeness::Incomplete { indent: 0 } } else { Completeness::Complete }
    }

    fn strokes(keys: &str) -> Vec<Stroke> {
        let stroke = |c| match c {
            '\n' => Stroke::Enter,
            '\x7f' => Stroke::Backspace,
            c => Stroke::Char(c),
        };
        keys.chars().map(stroke).collect()
    }

    fn entries(bursts: impl IntoIterator<Item = Vec<Stroke>>) -> Vec<String> {
        let mut composer = Composer::new(true);
        let mut entries = Vec::new();
        for burst in bursts {
            composer.feed(composer.draft().clone(), burst);
            while let Step::Entry(code) = composer.advance(is_complete) {
                entries.push(code.trim_end().to_owned());
            }
        }
        entries
    }

    fn typed(keys: &str) -> Vec<String> {
        entries(strokes(keys).into_iter().map(|stroke| vec![stroke]))
    }

    #[test]
    fn typed_blocks_are_indented() {
        assert_eq!(typed("if a:\nb\nelse:\nc\n\n"), ["if a:\n    b\nelse:\n    c"]);
        assert_eq!(typed("if a:\nif b:\nc\n\x7fd\n\n"), ["if a:\n    if b:\n        c\n    d"]);
    }

    #[test]
    fn own_indentation_replaces_the_suggested_one() {
        assert_eq!(typed("if a:\n  b\n  c\n\n"), ["if a:\n  b\n  c"]);
    }

    #[test]
    fn unmarked_paste_splits_only_between_statements() {
        let pasted = [
            "def f():\n  a\n\n# remark\n  b",
            "if a:\n\tb\n\nelse:\n\tc",
            "g(\n1,\n\n)",
            ">>> f()\n3",
            ">>> g()",
        ];
        assert_eq!(entries([strokes(&(pasted.join("\n") + "\n"))]), pasted);
    }

    #[test]
    fn marked_paste_is_one_entry_that_one_enter_runs() {
        let code = "a\n\nif a:\n    b";
        assert!(entries([vec![Stroke::Paste(code.into())]]).is_empty());
        assert_eq!(entries([vec![Stroke::Paste(code.into())], vec![Stroke::Enter]]), [code]);
    }

    #[test]
    fn enter_inside_a_block_opens_a_line() {
        let mut composer = Composer::new(true);
        let draft = Draft { before: "if a:".into(), after: "\n    b".into(), ..Draft::default() };
        composer.feed(draft, vec![Stroke::Enter]);
        assert_eq!(composer.advance(is_complete), Step::NeedInput);
        assert_eq!(composer.draft().text(), "if a:\n    \n    b");
    }
}
