//! The tensor dump: an observer that writes kernels' tensors to files, and readers for those.
//!
//! A [`Dump`] stands for one configuration, and counts iterations and graphs. Each outermost call
//! of the user's program is an [`Iteration`].

mod compare;
mod diff;
mod folder;
mod iteration;
mod read;
mod show;

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use devices::{ErrorKind, Result, error};
use eager::{Runtime, file_error};
use formats::dump::{Config, Selection};
use parking_lot::Mutex;

pub use compare::Tolerance;
pub use diff::{Comparison, diff};
pub use iteration::{Iteration, OutermostCall};
pub use show::show;

/// The operator in the names of files that hold a graph's inputs and constants.
const PARAMETER: &str = "Parameter";
const STATISTICS_FILE: &str = "statistic.csv";
const MAPPING_FILE: &str = "mapping.csv";
/// A longer file is not read to its end, since it is no configuration.
const MOST_CONFIG_BYTES: u64 = 1 << 24;

pub struct Dump {
    runtime: Arc<Runtime>,
    config: Config,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    iterations: u64,
    /// Graph ids, by what runs them.
    graphs: HashMap<Runner, usize>,
    /// The iterations that were dumped, by graph id and rank.
    dumped: HashMap<(usize, usize), Vec<u64>>,
    /// The last time that a file's name was given.
    clock: u64,
    overflows: u64,
    /// The items of `kernels` that have neither matched nor drawn a note.
    unmatched: Vec<String>,
    has_noted_device: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Runner {
    Program(u64),
    /// A function that runs eagerly, by the host's key for it.
    Function(u64),
}

impl Dump {
    /// Reads a configuration. `diagnostic_path` is the value of `MS_DIAGNOSTIC_DATA_PATH`.
    pub fn open(
        runtime: Arc<Runtime>,
        path: &Path,
        diagnostic_path: Option<&Path>,
    ) -> Result<Self> {
        let bytes = read_file(&runtime, path, |file| formats::read_whole(file, MOST_CONFIG_BYTES))
            .map_err(|error| {
                error
                    .with_kind(ErrorKind::Runtime)
                    .with_help("MINDSPORE_DUMP_CONFIG names this file")
            })?;
        let config = Config::parse(&bytes, diagnostic_path).map_err(|problem| {
            error!(Runtime, "the dump configuration '{}' is wrong: {problem}", path.display())
        })?;
        let unmatched = match &config.selection {
            Selection::Named(patterns) => patterns.iter().map(|it| it.text.clone()).collect(),
            _ => Vec::new(),
        };
        let progress = Mutex::new(Progress { unmatched, ..Progress::default() });
        Ok(Self { runtime, config, progress })
    }

    /// Whether the two have the same settings.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.config.text, &self.config.path) == (&other.config.text, &other.config.path)
    }

    fn graph_id(&self, runner: Runner) -> usize {
        let graphs = &mut self.progress.lock().graphs;
        let next = graphs.len();
        *graphs.entry(runner).or_insert(next)
    }

    /// Unix time in microseconds, later than any given before, so that files sort as they ran.
    fn tick(&self) -> u64 {
        let now = self.runtime.host().now().as_micros() as u64;
        let clock = &mut self.progress.lock().clock;
        *clock = now.max(*clock + 1);
        *clock
    }
}

fn read_file<T>(
    runtime: &Runtime,
    path: &Path,
    read: impl FnOnce(&mut dyn eager::Readable) -> io::Result<T>,
) -> Result<T> {
    read(&mut *runtime.files().open(path)?).map_err(file_error("read", path))
}

fn write_file(
    runtime: &Runtime,
    path: &Path,
    write: impl Fn(&mut dyn io::Write) -> io::Result<()>,
) -> Result<()> {
    let mut contents =
        |stream: &mut dyn io::Write| write(stream).map_err(file_error("write", path));
    runtime.files().write(path, false, &mut contents)
}
