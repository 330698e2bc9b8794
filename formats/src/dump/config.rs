//! The JSON file that `MINDSPORE_DUMP_CONFIG` names. Every complaint names its key.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::{Figure, Port};

/// The error completes a sentence about the file.
type Result<T> = std::result::Result<T, String>;

const DEFAULT_SAMPLE: u64 = 100;

pub struct Config {
    /// The file's own text.
    pub text: String,
    pub path: PathBuf,
    pub net_name: String,
    pub selection: Selection,
    pub layout: Layout,
    pub devices: Vec<u64>,
    pub first_iteration: u64,
    pub saves_tensors: bool,
    pub statistics: Option<Vec<Figure>>,
    /// How many elements of each tensor are saved, if not all.
    pub sample: Option<usize>,
    /// If set, only kernels that give a NaN or an infinity are dumped, and at most so many.
    pub overflows: Option<u64>,
    iterations: Vec<RangeInclusive<u64>>,
    input_output: u64,
}

pub enum Selection {
    All,
    Named(Vec<Pattern>),
    Marked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    FilePerKernel,
    FilePerTensor,
    /// A file for each tensor, and for each input of the graph as well.
    EndToEnd,
}

/// One item of `kernels`.
pub struct Pattern {
    pub text: String,
    regex: Option<Regex>,
}

impl Config {
    /// `diagnostic_path` is the value of `MS_DIAGNOSTIC_DATA_PATH`.
    pub fn parse(bytes: &[u8], diagnostic_path: Option<&Path>) -> Result<Self> {
        let text = decode(bytes).ok_or("it is not text")?;
        let root: Value =
            serde_json::from_str(&text).map_err(|cause| format!("it is not JSON: {cause}"))?;
        let root = Section(root.as_object().ok_or("it must hold a JSON object")?);
        let common = root.required("common_dump_settings", Section::section)?;
        let is_e2e = match root.section("e2e_dump_settings")? {
            Some(e2e) => {
                e2e.required("trans_flag", Section::flag)?;
                e2e.required("enable", Section::flag)?
            }
            None => false,
        };
        if common.flag("save_kernel_args")? == Some(true) {
            return Err("'save_kernel_args' is not supported".into());
        }
        let saved_data = common.word("saved_data", &["tensor", "statistic", "full"])?;
        let figures = common.list("statistic_category", "names of statistics", figure)?;
        let sample = common.number("sample_num")?.unwrap_or(DEFAULT_SAMPLE);
        let is_sampled = common.choice("sample_mode", 1)? == Some(1);
        Ok(Self {
            selection: common.selection()?,
            path: common.path(diagnostic_path)?,
            net_name: common.net_name()?,
            iterations: common.iterations()?,
            input_output: common.required("input_output", |s, key| s.choice(key, 2))?,
            devices: common
                .required("support_device", |s, key| s.list(key, "device ids", Value::as_u64))?,
            overflows: common.overflows(is_e2e)?,
            layout: if is_e2e { Layout::EndToEnd } else { common.asynchronous_layout()? },
            first_iteration: common.number("initial_iteration")?.unwrap_or(0),
            saves_tensors: saved_data != Some("statistic"),
            statistics: matches!(saved_data, Some("statistic" | "full"))
                .then(|| figures.unwrap_or_else(|| Figure::USUAL.into())),
            sample: is_sampled.then(|| usize::try_from(sample).unwrap_or(usize::MAX)),
            text,
        })
    }

    pub fn dumps_iteration(&self, iteration: u64) -> bool {
        self.iterations.iter().any(|range| range.contains(&iteration))
    }

    pub fn dumps_port(&self, port: Port) -> bool {
        matches!((self.input_output, port), (0, _) | (1, Port::Input(_)) | (2, Port::Output(_)))
    }
}

impl Pattern {
    fn parse(text: &str) -> Result<Self> {
        let compile = |regex| {
            Regex::new(&format!("^(?:{regex})$"))
                .map_err(|cause| format!("'kernels' holds the bad pattern '{text}': {cause}"))
        };
        let regex = text.strip_prefix("name-regex(").and_then(|rest| rest.strip_suffix(')'));
        Ok(Self { text: text.into(), regex: regex.map(compile).transpose()? })
    }

    pub fn matches(&self, operator: &str, full_name: &str) -> bool {
        let is_part = || operator.to_lowercase().contains(&self.text.to_lowercase());
        match &self.regex {
            Some(regex) => regex.is_match(full_name),
            None => self.text == full_name || (!self.text.is_empty() && is_part()),
        }
    }
}

fn figure(name: &Value) -> Option<Figure> {
    Figure::ALL.into_iter().find(|figure| name.as_str() == Some(figure.category()))
}

/// Windows tools write UTF-8 or UTF-16, with a byte-order mark.
fn decode(bytes: &[u8]) -> Option<String> {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    }
}

struct Section<'a>(&'a Map<String, Value>);

impl<'a> Section<'a> {
    /// The value of `key` if it is there. `read` gives `None` for one that is not as `expected`.
    fn get<T>(
        &self,
        key: &str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let read =
            |value| read(value).ok_or_else(|| format!("'{key}' must be {expected}, not {value}"));
        self.0.get(key).map(read).transpose()
    }

    fn required<T>(&self, key: &str, get: impl Fn(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        get(self, key)?.ok_or_else(|| format!("the key '{key}' is missing"))
    }

    fn section(&self, key: &str) -> Result<Option<Self>> {
        self.get(key, "an object", |value| value.as_object().map(Self))
    }

    fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key, "true or false", Value::as_bool)
    }

    fn number(&self, key: &str) -> Result<Option<u64>> {
        self.get(key, "a whole number from 0 up", Value::as_u64)
    }

    fn choice(&self, key: &str, most: u64) -> Result<Option<u64>> {
        let expected = format!("a whole number from 0 to {most}");
        self.get(key, &expected, |value| value.as_u64().filter(|&number| number <= most))
    }

    fn word(&self, key: &str, words: &[&str]) -> Result<Option<&'a str>> {
        self.text(key, &format!("one of {words:?}"), |word| words.contains(&word))
    }

    fn text(
        &self,
        key: &str,
        expected: &str,
        fits: impl Fn(&str) -> bool,
    ) -> Result<Option<&'a str>> {
        self.get(key, expected, |value| value.as_str().filter(|text| fits(text)))
    }

    fn list<T>(
        &self,
        key: &str,
        items: &str,
        item: fn(&'a Value) -> Option<T>,
    ) -> Result<Option<Vec<T>>> {
        self.get(key, &format!("a list of {items}"), |list| {
            list.as_array()?.iter().map(item).collect()
        })
    }

    fn selection(&self) -> Result<Selection> {
        let mode = self.required("dump_mode", |s, key| s.choice(key, 2))?;
        if mode != 1 {
            self.required("kernels", |s, key| s.list(key, "names", Some))?;
            return Ok(if mode == 0 { Selection::All } else { Selection::Marked });
        }
        let names = self.required("kernels", |s, key| s.list(key, "names", Value::as_str))?;
        names.into_iter().map(Pattern::parse).collect::<Result<_>>().map(Selection::Named)
    }

    fn path(&self, diagnostic_path: Option<&Path>) -> Result<PathBuf> {
        let fits =
            |path: &str| path.is_empty() || (Path::new(path).has_root() && !path.contains('\0'));
        let given = self.text("path", "an absolute path", fits)?.filter(|path| !path.is_empty());
        let fallback = || diagnostic_path.map(|path| path.join("debug_dump"));
        let problem = "'path' is missing or empty, and MS_DIAGNOSTIC_DATA_PATH is not set";
        given.map(PathBuf::from).or_else(fallback).ok_or_else(|| problem.into())
    }

    fn net_name(&self) -> Result<String> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
        let fits = |name: &str| !name.is_empty() && name.chars().all(is_plain);
        let expected = "a name of letters, digits, '-' and '_'";
        self.required("net_name", |s, key| s.text(key, expected, fits)).map(String::from)
    }

    /// As in MindSpore, an item such as `5-` is allowed, and matches nothing.
    fn iterations(&self) -> Result<Vec<RangeInclusive<u64>>> {
        let is_plain = |letter: char| letter.is_ascii_digit() || "-|".contains(letter);
        let fits = |text: &str| text == "all" || (!text.is_empty() && text.chars().all(is_plain));
        let expected = r#"a string such as "all" or "0|5-8""#;
        let range = |item: &str| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        Ok(match self.required("iteration", |s, key| s.text(key, expected, fits))? {
            "all" => vec![0..=u64::MAX],
            items => items.split('|').filter_map(range).collect(),
        })
    }

    fn overflows(&self, is_e2e: bool) -> Result<Option<u64>> {
        let mode = |s: &Self, key: &str| Ok(s.choice(key, 3)?.or(is_e2e.then_some(0)));
        let most = self.number("overflow_number")?.filter(|&most| most != 0).unwrap_or(u64::MAX);
        Ok((self.required("op_debug_mode", mode)? != 0).then_some(most))
    }

    fn asynchronous_layout(&self) -> Result<Layout> {
        let is_npy = self.word("file_format", &["bin", "npy"])? == Some("npy");
        Ok(if is_npy { Layout::FilePerTensor } else { Layout::FilePerKernel })
    }
}
