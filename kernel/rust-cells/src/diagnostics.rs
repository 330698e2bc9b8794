//! Compiler errors in rustc's layout, on the cell's own lines.

use evcxr::{CompilationError, Error};

pub fn describe(error: &Error, cell: &str) -> String {
    let Error::CompilationErrors(all) = error else { return error.to_string() };
    let is_error = |x: &&CompilationError| x.level() == "error";
    let has_errors = all.iter().any(|x| is_error(&x));
    let shown = all.iter().filter(|x| !has_errors || is_error(x));
    let reports: Vec<_> = shown.map(|x| report(x, cell)).collect();
    format!("the cell does not compile\n\n{}", reports.join("\n\n"))
}

fn report(error: &CompilationError, cell: &str) -> String {
    let code = error.code().map(|code| format!("[{code}]")).unwrap_or_default();
    // What cargo says of a `:dep` has its level already.
    let headline = error.message();
    let headline = headline.trim_start_matches("error: ");
    let mut lines = vec![format!("{}{code}: {headline}", error.level())];
    let mut last_line = None;
    for message in error.spanned_messages().iter().chain(error.help_spanned()) {
        // Line 1 holds the statements that run before the cell.
        let span = message.span.filter(|span| span.start_line > 1);
        let source = span.and_then(|span| cell.lines().nth(span.start_line - 1));
        let Some((span, source)) = span.zip(source) else {
            if !message.label.is_empty() {
                lines.push(format!("     = {}", message.label));
            }
            continue;
        };
        if last_line.replace(span.start_line) != Some(span.start_line) {
            lines.push(format!("{:>4} | {source}", span.start_line));
        }
        let blank = |letter| if letter == '\t' { letter } else { ' ' };
        let indent: String = source.chars().take(span.start_column - 1).map(blank).collect();
        let is_one_line = span.end_line == span.start_line;
        let end = if is_one_line { span.end_column } else { source.chars().count() + 1 };
        let mark = if message.is_primary { "^" } else { "-" };
        let marks = mark.repeat(end.saturating_sub(span.start_column).max(1));
        lines.push(format!("     | {indent}{marks} {}", message.label));
    }
    for note in error.json["children"].as_array().into_iter().flatten() {
        let is_shown = note["spans"].as_array().is_some_and(|spans| spans.len() == 1);
        if let (false, Some(level), Some(text)) =
            (is_shown, note["level"].as_str(), note["message"].as_str())
        {
            lines.push(format!("     = {level}: {text}"));
        }
    }
    lines.join("\n")
}
