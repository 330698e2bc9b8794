//! Writes one rank's files for one graph in one iteration.
//!
//! Invariant: a folder is made only when a file needs it.

use std::path::PathBuf;

use devices::{Array, DType, Device, Geometry, Kernel, Machine, Result, TensorType};
use formats::dump::{Entry, FileName, Layout, Place, Port, Row, Statistics, escape, write_table};
use formats::{npy, npz};

use super::{Dump, MAPPING_FILE, STATISTICS_FILE, write_file};

/// The longest name that the usual file systems take, in bytes.
const LONGEST_NAME: usize = 255;

pub struct Folder {
    path: PathBuf,
    /// Where the index goes, if there is one.
    index_path: Option<PathBuf>,
    index: Vec<Entry>,
    statistics: Vec<Row>,
    /// For each name that was too long: the one that took its place, and itself.
    mapping: Vec<Vec<String>>,
}

impl Folder {
    pub fn of_tensors(place: &Place) -> Self {
        Self { index_path: Some(place.index()), ..Self::at(place.tensors()) }
    }

    pub fn at(path: PathBuf) -> Self {
        Self { path, index_path: None, index: vec![], statistics: vec![], mapping: vec![] }
    }

    /// Saves one kernel's tensors, in a file each or all in one.
    pub fn add(
        &mut self,
        dump: &Dump,
        layout: Layout,
        operator: &str,
        entry: Entry,
        tensors: &[(Port, Array)],
    ) -> Result<()> {
        let (config, machine) = (&dump.config, dump.runtime.machine());
        let (operator, name) = (escape(operator), escape(&entry.full_name));
        let mut kernel = FileName { operator, name, time: entry.time };
        self.index.push(entry);
        let mut members = Vec::new();
        for (port, array) in tensors {
            let array = on_host(machine, array)?;
            if layout != Layout::FilePerKernel {
                kernel.time = dump.tick();
            }
            if config.statistics.is_some() {
                let statistics = Statistics::of(&array);
                self.statistics.push(Row { kernel: kernel.clone(), port: *port, statistics });
            }
            if !config.saves_tensors {
                continue;
            }
            let saved = for_numpy(machine, &array, config.sample)?;
            if layout == Layout::FilePerKernel {
                members.push((port.to_string(), saved));
            } else {
                let path =
                    self.path_for(kernel.of_tensor(*port, array.dtype()), kernel.time, ".npy");
                write_file(&dump.runtime, &path, |stream| npy::write(&saved, stream))?;
            }
        }
        if members.is_empty() {
            return Ok(());
        }
        let path = self.path_for(kernel.to_string(), kernel.time, "");
        write_file(&dump.runtime, &path, |stream| npz::write(&members, stream))
    }

    /// A name that is too long gives way to the file's time, which no other file has.
    fn path_for(&mut self, name: String, time: u64, extension: &str) -> PathBuf {
        if name.len() <= LONGEST_NAME {
            return self.path.join(name);
        }
        let short = format!("{time}{extension}");
        self.mapping.push(vec![short.clone(), name]);
        self.path.join(short)
    }

    /// Writes the tables.
    pub fn close(self, dump: &Dump) -> Result<()> {
        let save = |path: PathBuf, table: &[Vec<String>]| {
            write_file(&dump.runtime, &path, |stream| write_table(table, stream))
        };
        if !self.mapping.is_empty() {
            save(self.path.join(MAPPING_FILE), &self.mapping)?;
        }
        if let Some(figures) = &dump.config.statistics {
            save(self.path.join(STATISTICS_FILE), &Row::table(&self.statistics, figures))?;
        }
        self.index_path.map_or(Ok(()), |path| save(path, &Entry::table(&self.index)))
    }
}

/// `array`, contiguous and on the host.
pub fn on_host(machine: &Machine, array: &Array) -> Result<Array> {
    match array.device() == Device::Cpu && array.geometry().is_contiguous() {
        true => Ok(array.clone()),
        false => machine.copy_to(array, Device::Cpu),
    }
}

/// At most `sample` elements, in a type that NumPy has. `Float32` holds every `BFloat16` exactly.
fn for_numpy(machine: &Machine, array: &Array, sample: Option<usize>) -> Result<Array> {
    let offset = array.geometry().offset;
    let array = match sample.filter(|&sample| sample < array.geometry().count()) {
        Some(sample) => array.view(Geometry { offset, ..Geometry::contiguous(&[sample]) }),
        None => array.clone(),
    };
    if array.dtype() != DType::BFloat16 {
        return Ok(array);
    }
    let wide = machine.empty(&TensorType::new(array.shape(), DType::Float32), Device::Cpu)?;
    machine.launch(&Kernel::Copy, &[array.operand()], &[wide.operand()])?;
    Ok(wide)
}
