//! Sizes, times, lines and groups as short text.

use std::hash::Hash;

use devices::Source;
use devices::ranks::Group;
use rustc_hash::FxHashMap;

pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
    let scaled = bytes as f64 / 1024f64.powi(power as i32);
    if power == 0 { format!("{bytes} B") } else { format!("{scaled:.1} {unit}") }
}

/// To three digits, which is more than an estimate knows.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (unit, name) = units.into_iter().find(|(unit, _)| seconds >= *unit).unwrap_or((1e-9, "ns"));
    let scaled = seconds / unit;
    let decimals =
        if scaled == 0.0 { 0 } else { usize::from(scaled < 100.0) + usize::from(scaled < 10.0) };
    format!("{scaled:.decimals$} {name}")
}

pub fn count(amount: u64, noun: &str) -> String {
    format!("{amount} {noun}{}", if amount == 1 { "" } else { "s" })
}

pub fn line(source: Option<&Source>) -> String {
    let name = |file: &str| file.rsplit(['/', '\\']).next().unwrap_or(file).to_owned();
    source.map_or_else(|| "-".into(), |source| format!("{}:{}", name(&source.file), source.line))
}

/// The members of the group that holds rank `first`, as in `0, 8, ..., 56`.
pub fn members(group: &Group, first: usize) -> String {
    let member = |position| match group {
        Group::Mesh(cut) => (first + cut.in_rank_order().first_holder(position)).to_string(),
        Group::Ranks(ranks) => ranks[position].to_string(),
    };
    match group.size() {
        size @ ..=4 => (0..size).map(member).collect::<Vec<_>>().join(", "),
        size => format!("{}, {}, ..., {}", member(0), member(1), member(size - 1)),
    }
}

/// `blocks.*.weight` for `blocks.7.weight`, and `blocks/*-Block` for `blocks/7-Block`.
pub fn without_numbers(path: &str, separator: char) -> String {
    let level = |level: &str| match level.trim_start_matches(|letter: char| letter.is_ascii_digit())
    {
        rest if rest.len() < level.len() && (rest.is_empty() || rest.starts_with('-')) => {
            format!("*{rest}")
        }
        _ => level.into(),
    };
    path.split(separator).map(level).collect::<Vec<_>>().join(&separator.to_string())
}

/// The items with equal keys together, in the order in which each key first comes.
pub fn folded<T: Copy, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), FxHashMap::default());
    for item in items {
        let at = *places.entry(key(item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups
}
