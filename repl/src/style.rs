//! The prompt and Python's colours. Colour never changes the text or its width.

use std::env;

use crate::lexer::{Kind, tokens};
use crate::{Status, tty};

// The sixteen basic colours follow the user's theme, light or dark.
pub const DIM: &str = "2";
const BOLD: &str = "1";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const BLUE: &str = "34";
const MAGENTA: &str = "35";
const CYAN: &str = "36";

const KEYWORDS: &str = "and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while \
    with yield";
const BUILTINS: &str = "abs all any bool dict dir enumerate filter float getattr hasattr int \
    isinstance iter len list map max min next open print range repr reversed round self set \
    sorted str sum super tuple type zip";

/// Whether output goes to a terminal that shows colour, for a user who has not declined it.
pub fn wants_colour() -> bool {
    tty::can_edit() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn paint(colour: &str, text: &str) -> String {
    format!("\x1b[{colour}m{text}\x1b[0m")
}

/// The prompt without colour, and with it.
pub fn prompt(status: &Status) -> (String, String) {
    let Status { mode, device, ranks } = status;
    let ranks = format!("{ranks} rank{}", if *ranks == 1 { "" } else { "s" });
    let label = format!("[{mode}, {device}, {ranks}]");
    let colour = if mode == "eager" { GREEN } else { MAGENTA };
    (format!("{label} >>> "), paint(colour, &format!("{label} >>> ")))
}

pub fn highlight(code: &str) -> String {
    let is_in = |words: &str, word| words.split(' ').any(|listed| listed == word);
    let mut painted = String::new();
    let mut previous = "\n";
    let mut in_sigil = false;
    for (kind, text) in tokens(code) {
        // A decorator, magic or shell command: a sigil that opens a line, and the name after it.
        in_sigil = match (kind, text) {
            (Kind::Symbol, "@" | "%" | "!") => in_sigil || previous == "\n",
            (Kind::Word, _) | (Kind::Symbol, ".") => in_sigil,
            _ => false,
        };
        let colour = match kind {
            _ if in_sigil => Some(YELLOW),
            Kind::Comment => Some(DIM),
            Kind::String | Kind::UnclosedString => Some(GREEN),
            Kind::Number => Some(YELLOW),
            Kind::Word if previous == "." => None,
            Kind::Word if matches!(text, "True" | "False" | "None") => Some(BLUE),
            Kind::Word if is_in(KEYWORDS, text) => Some(MAGENTA),
            Kind::Word if matches!(previous, "def" | "class") => Some(BOLD),
            Kind::Word if is_in(BUILTINS, text) => Some(CYAN),
            _ => None,
        };
        match colour {
            Some(colour) => painted.push_str(&paint(colour, text)),
            None => painted.push_str(text),
        }
        if kind != Kind::Space {
            previous = text;
        }
    }
    painted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_depend_on_context() {
        assert_eq!(highlight("x.sum() % y"), "x.sum() % y");
        assert_eq!(highlight("sum"), paint(CYAN, "sum"));
        assert_eq!(highlight("'if'"), paint(GREEN, "'if'"));
        assert_eq!(highlight("%time x"), paint(YELLOW, "%") + &paint(YELLOW, "time") + " x");
        assert_eq!(highlight("def f"), paint(MAGENTA, "def") + " " + &paint(BOLD, "f"));
    }
}
