//! Python's indentation, as a typist expects it.

use crate::lexer::{Kind, tokens};

pub const LEVEL: &str = "    ";

pub struct Indentation {
    pub text: String,
    pub in_brackets: bool,
}

/// The indentation of a line that follows `code`.
pub fn next_line(code: &str) -> Indentation {
    let end = End::of(code);
    let statement = &code[end.statement..];
    let text = if end.in_string {
        margin(last_line(code)).to_owned()
    } else if let Some(&bracket) = end.brackets.last() {
        deeper(margin(last_line(&code[..bracket])))
    } else if end.after_colon {
        deeper(margin(statement))
    } else if matches!(first_word(statement), "return" | "raise" | "pass" | "break" | "continue") {
        shallower(margin(statement)).to_owned()
    } else {
        margin(statement).to_owned()
    };
    Indentation { text, in_brackets: !end.brackets.is_empty() }
}

/// Moves a last line such as `else:` out of the block in which it was typed.
pub fn align_clause(code: &mut String) {
    let end = End::of(code);
    let clause = &code[end.statement..];
    if !(end.after_colon && end.brackets.is_empty() && is_later_clause(clause)) {
        return;
    }
    let earlier = code[..end.statement].trim_end();
    let previous = &earlier[End::of(earlier).statement..];
    // `if a: b` holds its whole block, so its `else` is already in place.
    let is_header = matches!(first_word(previous), "if" | "for" | "while" | "try");
    if margin(clause) == margin(previous) && !is_header && !is_later_clause(previous) {
        let (kept, typed) = (shallower(margin(clause)).len(), margin(clause).len());
        code.replace_range(end.statement + kept..end.statement + typed, "");
    }
}

/// Whether `line` carries on a compound statement.
pub fn is_later_clause(line: &str) -> bool {
    matches!(first_word(line), "else" | "elif" | "except" | "finally")
}

/// How many characters Backspace removes from the end of `code`: in a margin, one level.
pub fn backspace_width(code: &str) -> usize {
    let line = last_line(code);
    let in_margin = !line.is_empty() && line.bytes().all(|byte| byte == b' ');
    if in_margin { (line.len() - 1) % LEVEL.len() + 1 } else { 1 }
}

pub fn last_line(code: &str) -> &str {
    code.rsplit_once('\n').map_or(code, |(_, line)| line)
}

/// What is still open at the end of some code. Positions are byte offsets.
#[derive(Default)]
struct End {
    statement: usize,
    brackets: Vec<usize>,
    after_colon: bool,
    in_string: bool,
}

impl End {
    fn of(code: &str) -> Self {
        let mut end = Self::default();
        let mut at = 0;
        for (kind, text) in tokens(code) {
            match (kind, text) {
                (Kind::LineBreak, _) if end.brackets.is_empty() => end.statement = at + 1,
                (Kind::Symbol, "(" | "[" | "{") => end.brackets.push(at),
                (Kind::Symbol, ")" | "]" | "}") => _ = end.brackets.pop(),
                _ => {}
            }
            if !matches!(kind, Kind::Space | Kind::Comment) {
                end.after_colon = text == ":";
            }
            end.in_string = kind == Kind::UnclosedString;
            at += text.len();
        }
        end
    }
}

fn first_word(line: &str) -> &str {
    tokens(line.trim_start()).next().map_or("", |(_, text)| text)
}

fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn deeper(margin: &str) -> String {
    [margin, if margin.ends_with('\t') { "\t" } else { LEVEL }].concat()
}

fn shallower(margin: &str) -> &str {
    &margin[..margin.len().saturating_sub(backspace_width(margin))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn next_line_follows_the_statement() {
        for (code, expected) in [
            ("x = 1", ""),
            ("if a:  # why", "    "),
            ("x = 'a:'", ""),
            ("x = 1  # note:", ""),
            ("if a:\n\tif b:", "\t\t"),
            ("def f(a,\n      b):", "    "),
            ("def f():\n    x = [1,", "        "),
            ("def f():\n    x = [1,\n        2]", "    "),
            ("def f():\n    if a:\n        return 1", "    "),
            ("def f():\n    passes = 1", "    "),
            ("def f():\n    '''Says:", "    "),
        ] {
            assert_eq!(next_line(code).text, expected, "after {code:?}");
        }
    }

    #[test]
    fn clauses_leave_their_block_once() {
        for (typed, expected) in [
            ("if a:\n    b\n    else:", "if a:\n    b\nelse:"),
            ("if a:\n    if b:\n        c\n    else:", "if a:\n    if b:\n        c\n    else:"),
            ("if a:\n    if b: c\n    else:", "if a:\n    if b: c\n    else:"),
            ("else:", "else:"),
        ] {
            let mut code = typed.to_owned();
            align_clause(&mut code);
            assert_eq!(code, expected);
        }
    }
}
