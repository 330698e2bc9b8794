//! Splits Python, finished or not, into the tokens that colouring and indentation need.
//!
//! Invariant: the tokens, joined, are the input.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Space,
    LineBreak,
    Comment,
    String,
    UnclosedString,
    Number,
    Word,
    Symbol,
}

pub fn tokens(mut code: &str) -> impl Iterator<Item = (Kind, &str)> {
    std::iter::from_fn(move || {
        let (kind, length) = first_token(code)?;
        let (text, rest) = code.split_at(length);
        code = rest;
        Some((kind, text))
    })
}

fn first_token(code: &str) -> Option<(Kind, usize)> {
    let first = code.chars().next()?;
    Some(match first {
        '\n' => (Kind::LineBreak, 1),
        '\\' if code.starts_with("\\\n") => (Kind::Space, 2),
        ' ' | '\t' => (Kind::Space, run_length(code, |c| c == ' ' || c == '\t')),
        '#' => (Kind::Comment, run_length(code, |c| c != '\n')),
        '"' | '\'' => string(code, 0),
        '0'..='9' => (Kind::Number, number_length(code)),
        _ if is_word_char(first) => {
            let length = run_length(code, is_word_char);
            let is_prefix = length <= 2 && code[..length].chars().all(|c| "bfrtuBFRTU".contains(c));
            if is_prefix && code[length..].starts_with(['"', '\'']) {
                string(code, length)
            } else {
                (Kind::Word, length)
            }
        }
        _ => (Kind::Symbol, first.len_utf8()),
    })
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn run_length(code: &str, mut belongs: impl FnMut(char) -> bool) -> usize {
    code.find(|c| !belongs(c)).unwrap_or(code.len())
}

fn number_length(code: &str) -> usize {
    let mut previous = '0';
    run_length(code, |c| {
        let signs_exponent = matches!((previous, c), ('e' | 'E', '+' | '-'));
        previous = c;
        is_word_char(c) || c == '.' || signs_exponent
    })
}

/// The string whose opening quote is at `start`.
fn string(code: &str, start: usize) -> (Kind, usize) {
    let bytes = code.as_bytes();
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    while at < bytes.len() {
        match bytes[at] {
            _ if bytes[at..].starts_with(quote) => return (Kind::String, at + quote.len()),
            b'\n' if quote.len() == 1 => return (Kind::UnclosedString, at),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    (Kind::UnclosedString, code.len())
}

#[cfg(test)]
mod tests {
    use super::Kind::*;
    use super::*;

    #[test]
    fn classifies() {
        let found: Vec<_> = tokens("é=rb'\\'#' 1e-3#c\n'''a\n").collect();
        let expected = [
            (Word, "é"),
            (Symbol, "="),
            (String, "rb'\\'#'"),
            (Space, " "),
            (Number, "1e-3"),
            (Comment, "#c"),
            (LineBreak, "\n"),
            (UnclosedString, "'''a\n"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn loses_nothing_of_any_prefix() {
        let code = "f'\\é' \"\"\"x\"\"\\\n→ 0x1f.\\\n\t'\\";
        for (end, _) in code.char_indices() {
            let joined: std::string::String = tokens(&code[..end]).map(|(_, text)| text).collect();
            assert_eq!(joined, code[..end]);
        }
    }
}
