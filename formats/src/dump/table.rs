//! CSV files that are safe to open in a spreadsheet: no field is taken for a formula.

use std::io::{self, Read, Write};

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// MindSpore quotes a shape even where it has no comma, so `(` is among these.
const QUOTED: [char; 7] = [',', '"', '\n', '\r', ';', '\t', '('];

fn field(text: &str) -> String {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    let guard = if text.starts_with(FORMULA_STARTS) && !is_number { "'" } else { "" };
    let quote = if text.contains(QUOTED) { "\"" } else { "" };
    format!("{quote}{guard}{}{quote}", text.replace('"', "\"\""))
}

pub fn write_table(rows: &[Vec<String>], stream: &mut dyn Write) -> io::Result<()> {
    rows.iter().try_for_each(|row| {
        writeln!(stream, "{}", row.iter().map(|text| field(text)).collect::<Vec<_>>().join(","))
    })
}

/// Every row, the header too, as it was before it was written.
pub fn read_table(stream: &mut dyn Read) -> io::Result<Vec<Vec<String>>> {
    let unguarded = |text: &str| {
        text.strip_prefix('\'')
            .filter(|rest| rest.starts_with(FORMULA_STARTS))
            .unwrap_or(text)
            .into()
    };
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(stream);
    reader.records().map(|record| Ok(record?.iter().map(unguarded).collect())).collect()
}
