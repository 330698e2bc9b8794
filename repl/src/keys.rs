//! Takes from rustyline the keys that the composer decides on.
//!
//! What Enter means depends on whether more input has already arrived, and rustyline does not
//! show its read-ahead buffer. So such a key starts a *handover*: the terminal stops waiting for
//! input, the keys that remain are collected here, and rustyline returns when it runs dry.

use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, KeyCode, KeyEvent, Modifiers, Movement,
    RepeatCount,
};

use crate::composer::Stroke;
use crate::indent;
use crate::tty::{self, Patience};

/// The state of one call to rustyline, shared between it and the editor.
#[derive(Clone, Default)]
pub struct Keys(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// No key has been pressed since indentation was suggested.
    indent_is_suggested: bool,
    searching: bool,
    handover: Option<Handover>,
}

#[derive(Default)]
pub struct Handover {
    /// Rustyline's buffer, and the cursor in it.
    pub buffer: String,
    pub cursor: usize,
    pub indent_is_suggested: bool,
    pub shows_hint: bool,
    pub strokes: Vec<Stroke>,
    /// The text of a marked paste whose end has not come yet.
    paste: Option<String>,
    after_return: bool,
    is_burst: bool,
}

impl Keys {
    pub fn begin(&self, indent_is_suggested: bool) {
        *self.0.lock() = State { indent_is_suggested, ..State::default() };
    }

    pub fn take_handover(&self) -> Option<Handover> {
        self.0.lock().handover.take()
    }

    pub fn is_handing_over(&self) -> bool {
        self.0.lock().handover.is_some()
    }
}

impl ConditionalEventHandler for Keys {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, line: &EventContext) -> Option<Cmd> {
        let key = *event.get(0)?;
        if key == KeyEvent::ctrl('C') {
            return Some(Cmd::Interrupt);
        }
        let mut state = self.0.lock();
        if let Some(handover) = &mut state.handover {
            handover.collect(key);
            return Some(Cmd::Noop);
        }

        let edits_search = matches!(key, KeyEvent(KeyCode::Char(_) | KeyCode::Backspace, PLAIN));
        state.searching = key == KeyEvent::ctrl('R') || (state.searching && edits_search);
        let indent_is_suggested = std::mem::take(&mut state.indent_is_suggested);
        if state.searching {
            return None;
        }

        let before = &line.line()[..line.pos()];
        let hands_over = match stroke(key) {
            Some(Stroke::Enter | Stroke::Run | Stroke::NewLine | Stroke::Help) => true,
            Some(Stroke::Char(' ')) => indent_is_suggested,
            Some(Stroke::Backspace) => indent::backspace_width(before) > 1,
            _ => key.0 == KeyCode::BracketedPasteStart,
        };
        if !hands_over {
            return editing_command(key, before);
        }
        let handover = state.handover.insert(Handover {
            buffer: line.line().to_owned(),
            cursor: line.pos(),
            indent_is_suggested,
            shows_hint: line.has_hint(),
            ..Handover::default()
        });
        handover.collect(key);
        Some(Cmd::Move(Movement::EndOfBuffer))
    }
}

impl Handover {
    /// For a line that rustyline accepted by itself.
    pub fn entered(buffer: String) -> Self {
        Self { cursor: buffer.len(), buffer, strokes: vec![Stroke::Enter], ..Self::default() }
    }

    fn collect(&mut self, key: KeyEvent) {
        let after_return = std::mem::replace(&mut self.after_return, key.0 == KeyCode::Enter);
        if after_return && key == KeyEvent::ctrl('J') {
            return;
        }
        let patience = (!self.strokes.is_empty() || self.paste.is_some()).then(|| self.patience());
        match (key.0, stroke(key), &mut self.paste) {
            (KeyCode::BracketedPasteStart, ..) => self.paste = Some(String::new()),
            (KeyCode::BracketedPasteEnd, _, paste) => {
                self.strokes.extend(paste.take().map(Stroke::Paste));
            }
            (_, Some(Stroke::Char(c)), Some(paste)) => paste.push(c),
            (_, Some(Stroke::Enter), Some(paste)) => paste.push('\n'),
            (_, Some(stroke), None) => {
                self.is_burst |= self.strokes.last() == Some(&Stroke::Enter);
                self.strokes.push(stroke);
            }
            _ => {}
        }
        if patience != Some(self.patience()) {
            // If the terminal is gone, rustyline's next read says so.
            _ = tty::set_patience(self.patience());
        }
    }

    fn patience(&self) -> Patience {
        match (&self.paste, self.is_burst) {
            (Some(_), _) => Patience::Endless,
            (None, true) => Patience::Brief,
            (None, false) => Patience::None,
        }
    }
}

const PLAIN: Modifiers = Modifiers::NONE;

fn stroke(key: KeyEvent) -> Option<Stroke> {
    use KeyCode::{Backspace, Char, Enter, F, Tab};
    Some(match key {
        KeyEvent(Enter, PLAIN) | KeyEvent(Char('J' | 'M'), Modifiers::CTRL) => Stroke::Enter,
        KeyEvent(Enter, Modifiers::ALT) | KeyEvent(Char('J' | 'M'), Modifiers::CTRL_ALT) => {
            Stroke::Run
        }
        KeyEvent(Char('O'), Modifiers::CTRL) => Stroke::NewLine,
        KeyEvent(Char('D'), Modifiers::CTRL) => Stroke::EndOfInput,
        KeyEvent(Backspace, PLAIN) => Stroke::Backspace,
        KeyEvent(F(1), PLAIN) => Stroke::Help,
        KeyEvent(Tab, PLAIN) => Stroke::Char('\t'),
        KeyEvent(Char(c), PLAIN) => Stroke::Char(c),
        _ => return None,
    })
}

/// What a key does in place of rustyline's default, given the text before the cursor.
fn editing_command(key: KeyEvent, before: &str) -> Option<Cmd> {
    match key {
        KeyEvent(KeyCode::Tab, PLAIN) if indent::last_line(before).trim().is_empty() => {
            Some(Cmd::Insert(1, indent::LEVEL.to_owned()))
        }
        // Above a block's first line is only its prompt.
        KeyEvent(KeyCode::Up, PLAIN) if before.rfind('\n') == Some(0) => Some(Cmd::PreviousHistory),
        _ => None,
    }
}
