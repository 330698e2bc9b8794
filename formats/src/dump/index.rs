//! The index of an iteration: what is known of each dumped kernel beyond the names of its files.

use devices::Source;

#[derive(Clone)]
pub struct Entry {
    pub full_name: String,
    /// No file of the kernel has an earlier time.
    pub time: u64,
    /// How many inputs the kernel has, dumped or not.
    pub inputs: usize,
    pub is_compiled: bool,
    pub source: Option<Source>,
}

impl Entry {
    pub fn table(entries: &[Self]) -> Vec<Vec<String>> {
        let header = ["Op Name", "Timestamp", "Inputs", "Mode", "File", "Line"].map(String::from);
        let row = |Self { full_name, time, inputs, is_compiled, source }: &Self| {
            let mode = if *is_compiled { "graph" } else { "eager" };
            let place =
                source.as_ref().map(|source| (source.file.to_string(), source.line.to_string()));
            let (file, line) = place.unwrap_or_default();
            [full_name.clone(), time.to_string(), inputs.to_string(), mode.into(), file, line]
        };
        [header].into_iter().chain(entries.iter().map(row)).map(Vec::from).collect()
    }

    /// `None` if the table is no index.
    pub fn from_table(table: &[Vec<String>]) -> Option<Vec<Self>> {
        let entry = |row: &Vec<String>| {
            let [full_name, time, inputs, mode, file, line] = &row[..] else { return None };
            Some(Self {
                full_name: full_name.clone(),
                time: time.parse().ok()?,
                inputs: inputs.parse().ok()?,
                is_compiled: mode == "graph",
                source: line.parse().ok().map(|line| Source { file: file[..].into(), line }),
            })
        };
        table.get(1..)?.iter().map(entry).collect()
    }
}
