//! The terminal front end: reads entries and hands them to an [`Interpreter`].
//!
//! A [`Console`] turns keys into strokes, the [`Composer`] turns strokes into entries, and
//! [`run`] joins the two. Nothing here knows what runs the code.

mod composer;
mod console;
mod editor;
mod helper;
mod history;
mod indent;
mod keys;
mod lexer;
mod plain;
mod style;
mod tty;

use std::io;

use composer::{Composer, Step};
use console::{Console, Reading};
use editor::Editor;
use history::History;
use interpreter::{Completeness, Completions, Entry, Interpreter, Outcome, Status};
use plain::Plain;
pub use style::wants_colour;

/// Reads and runs entries until the user leaves, and gives the exit status.
///
/// Standard input must be a terminal.
pub fn run(interpreter: &dyn Interpreter) -> io::Result<i32> {
    let mut history = History::from_environment();
    let past = history.load();
    let mut console: Box<dyn Console> = if tty::can_edit() {
        Box::new(Editor::new(interpreter, &past)?)
    } else {
        Box::new(Plain::default())
    };
    let mut composer = Composer::new(tty::can_edit());

    while let Some(entry) = read_entry(interpreter, console.as_mut(), &mut composer)? {
        if entry.is_empty() {
            continue;
        }
        if console.remember(&entry) {
            history.append(&entry);
        }
        match interpreter.execute(Entry::typed(&entry)) {
            Outcome::Finished | Outcome::Failed => {}
            Outcome::Interrupted => composer.clear(),
            Outcome::Exit(status) => return Ok(status),
        }
    }
    Ok(0)
}

/// The next entry, which is empty if it was abandoned, or `None` at the end of input.
fn read_entry(
    interpreter: &dyn Interpreter,
    console: &mut dyn Console,
    composer: &mut Composer,
) -> io::Result<Option<String>> {
    let _modes = console.begin(&interpreter.status())?;
    loop {
        match composer.advance(|code| interpreter.is_complete(code)) {
            Step::Entry(code) => {
                console.accept(&code)?;
                return Ok(Some(code.trim_end().trim_start_matches('\n').to_owned()));
            }
            Step::Help => {
                let draft = composer.draft();
                let help = interpreter.inspect(&draft.text(), draft.before.len(), false);
                console.show(help.as_deref().unwrap_or("No help for the name at the cursor."))?;
            }
            Step::End => return Ok(None),
            Step::NeedInput => match console.read(composer.draft())? {
                Reading::Strokes { edited, strokes } => composer.feed(edited, strokes),
                Reading::Cancelled => {
                    composer.clear();
                    return Ok(Some(String::new()));
                }
                Reading::End => return Ok(None),
            },
        }
    }
}
