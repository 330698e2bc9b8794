//! Finds the kernels in a dump of any layout. Their tensors are read only on request.
//!
//! File names alone give the kernels and their order. An index adds source lines, and tells the
//! files of the last run from those that an earlier one left in the same folder.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, SeekFrom};
use std::path::{Path, PathBuf};

use devices::{Array, Result, bail};
use eager::{Runtime, file_error};
use formats::dump::{Entry, FileName, Place, Port, Row, Statistics, escape, read_table};
use formats::{npy, npz};

use super::{MAPPING_FILE, STATISTICS_FILE, read_file};

/// How far an iteration's folder lies below its rank's.
const DEPTH: usize = 3;

/// The kernels of a dump in the order in which they ran, by iteration and rank. A number that the
/// path of the dump already chose counts as 0, so that any two ranks or iterations can be compared.
pub type Run = BTreeMap<u64, BTreeMap<usize, Vec<Kernel>>>;

pub struct Kernel {
    pub place: Place,
    pub file_name: FileName,
    pub entry: Option<Entry>,
    parts: Vec<Part>,
}

enum Part {
    Archive(PathBuf),
    Tensor(Port, PathBuf),
    Statistics(Port, Box<Statistics>),
}

pub struct Saved {
    pub port: Port,
    pub statistics: Statistics,
    /// Absent if the dump holds only statistics.
    pub array: Option<Array>,
}

impl Part {
    fn port(&self) -> Option<Port> {
        match self {
            Self::Archive(_) => None,
            Self::Tensor(port, _) | Self::Statistics(port, _) => Some(*port),
        }
    }
}

impl Kernel {
    pub fn name(&self) -> &str {
        self.entry.as_ref().map_or(&self.file_name.name, |entry| &entry.full_name)
    }

    /// Inputs come first.
    pub fn load(&self, runtime: &Runtime) -> Result<Vec<Saved>> {
        runtime.host().check_interrupt()?;
        let whole =
            |port, array| Saved { port, statistics: Statistics::of(&array), array: Some(array) };
        let (machine, mut all) = (runtime.machine(), Vec::new());
        for part in &self.parts {
            match part {
                Part::Archive(path) => {
                    for (name, array) in read_file(runtime, path, |file| npz::read(machine, file))?
                    {
                        let port =
                            name.split_once('.').and_then(|(side, slot)| Port::parse(side, slot));
                        all.extend(port.map(|port| whole(port, array)));
                    }
                }
                Part::Tensor(port, path) => {
                    let array = read_file(runtime, path, |mut file| {
                        let length = file.seek(SeekFrom::End(0))?;
                        file.rewind()?;
                        npy::read(machine, &mut file, length)
                    })?;
                    all.push(whole(*port, array));
                }
                Part::Statistics(port, statistics) => {
                    all.push(Saved {
                        port: *port,
                        statistics: (**statistics).clone(),
                        array: None,
                    });
                }
            }
        }
        all.sort_by_key(|saved| saved.port);
        Ok(all)
    }

    /// The user's line, with its code if the file is at hand.
    pub fn source_line(&self, runtime: &Runtime) -> Option<String> {
        let source = self.entry.as_ref()?.source.as_ref()?;
        let mut text = String::new();
        drop(read_file(runtime, Path::new(&*source.file), |file| {
            Read::read_to_string(file, &mut text)
        }));
        let code = (source.line as usize).checked_sub(1).and_then(|line| text.lines().nth(line));
        Some(code.map_or_else(|| source.to_string(), |code| format!("{source}: {}", code.trim())))
    }
}

/// `path` is absolute. It is a dump's own folder, or any below that down to an iteration's.
pub fn read_run(runtime: &Runtime, path: &Path) -> Result<Run> {
    let list = |folder: &Path| runtime.files().list(folder);
    let is_rank = |folder: &Path| Place::rank_of(folder).is_some();
    let mut folders = list(path)?;
    folders.retain(|folder| is_rank(folder));
    let depth = path.ancestors().take(DEPTH + 1).position(is_rank).filter(|_| folders.is_empty());
    if depth.is_some() {
        folders.push(path.into());
    }
    for _ in depth.unwrap_or(0)..DEPTH {
        // What cannot be listed is a file, such as a graph's.
        folders = folders.iter().flat_map(|folder| list(folder).unwrap_or_default()).collect();
    }
    let mut run = Run::new();
    for place in folders.iter().filter_map(|folder| Place::of_tensors(folder)) {
        let iteration = if depth == Some(DEPTH) { 0 } else { place.iteration };
        let rank = if depth.is_some() { 0 } else { place.rank };
        let found = read_folder(runtime, &place)?;
        if !found.is_empty() {
            let kernels = run.entry(iteration).or_default().entry(rank).or_default();
            kernels.extend(found);
            kernels.sort_by_key(|kernel| kernel.file_name.time);
        }
    }
    if run.is_empty() {
        bail!(Value, "there are no dumped tensors in '{}'", path.display());
    }
    Ok(run)
}

fn read_folder(runtime: &Runtime, place: &Place) -> Result<Vec<Kernel>> {
    let index = table(runtime, &place.index(), Entry::from_table)?;
    let start = index.iter().map(|entry| entry.time).min().unwrap_or(0);
    let mut parts = files(runtime, &place.tensors())?;
    parts.retain(|(name, _)| name.time >= start);
    if parts.is_empty() {
        let rows = table(runtime, &place.tensors().join(STATISTICS_FILE), Row::from_table)?;
        let part = |row: Row| (row.kernel, Part::Statistics(row.port, row.statistics.into()));
        parts = rows.into_iter().map(part).collect();
    }
    parts.sort_by_key(|(name, _)| name.time);
    let entries: HashMap<_, _> =
        index.iter().map(|entry| (escape(&entry.full_name), entry)).collect();
    let mut kernels: Vec<Kernel> = Vec::new();
    for (file_name, part) in parts {
        let continues = |last: &&mut Kernel| {
            let is_new_port = last.parts.iter().all(|other| other.port() != part.port());
            last.file_name.name == file_name.name && is_new_port
        };
        if let Some(last) = kernels.last_mut().filter(continues) {
            last.parts.push(part);
        } else {
            let entry = entries.get(&file_name.name).map(|&entry| entry.clone());
            kernels.push(Kernel { place: place.clone(), file_name, entry, parts: vec![part] });
        }
    }
    Ok(kernels)
}

fn files(runtime: &Runtime, folder: &Path) -> Result<Vec<(FileName, Part)>> {
    let pair = |row: &Vec<String>| Some((row.first()?.clone(), row.get(1)?.clone()));
    let mapping =
        table(runtime, &folder.join(MAPPING_FILE), |rows| rows.iter().map(pair).collect())?;
    let long_names: HashMap<String, String> = mapping.into_iter().collect();
    let part = |path: PathBuf| {
        let name = path.file_name()?.to_str()?;
        Some(match FileName::parse(long_names.get(name).map_or(name, String::as_str))? {
            (name, Some(port)) => (name, Part::Tensor(port, path)),
            (name, None) => (name, Part::Archive(path)),
        })
    };
    Ok(runtime.files().list(folder)?.into_iter().filter_map(part).collect())
}

/// The records of a CSV file, and none if there is no such file.
fn table<T>(
    runtime: &Runtime,
    path: &Path,
    parse: impl Fn(&[Vec<String>]) -> Option<Vec<T>>,
) -> Result<Vec<T>> {
    let Ok(mut file) = runtime.files().open(path) else { return Ok(Vec::new()) };
    let foreign = || io::Error::other("its columns are not those of a dump");
    let records = read_table(&mut file).and_then(|rows| parse(&rows).ok_or_else(foreign));
    records.map_err(file_error("read", path))
}
