//! Where a dump's files lie, and what they are called.
//!
//! Invariant: a name from the user's program reaches a path only through [`escape`].

use std::fmt;
use std::path::{Path, PathBuf};

use devices::DType;

/// Makes a name one harmless part of a file's name.
pub fn escape(name: &str) -> String {
    name.replace(|letter: char| "/.\\ ".contains(letter) || letter.is_control(), "_")
}

/// One of a kernel's tensors. It prints as its name in an npz file, such as `output.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Input(usize),
    Output(usize),
}

impl Port {
    pub fn parse(side: &str, slot: &str) -> Option<Self> {
        match side {
            "input" => slot.parse().ok().map(Self::Input),
            "output" => slot.parse().ok().map(Self::Output),
            _ => None,
        }
    }

    pub fn parts(self) -> (&'static str, usize) {
        match self {
            Self::Input(slot) => ("input", slot),
            Self::Output(slot) => ("output", slot),
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (side, slot) = self.parts();
        write!(f, "{side}.{slot}")
    }
}

/// What the name of a kernel's file says. It prints as the name of an npz file.
#[derive(Clone)]
pub struct FileName {
    pub operator: String,
    /// The kernel's full name, escaped.
    pub name: String,
    /// Unix time in microseconds.
    pub time: u64,
}

impl FileName {
    /// The name of the npy file of one tensor.
    pub fn of_tensor(&self, port: Port, dtype: DType) -> String {
        format!("{self}.{port}.DefaultFormat.{dtype}.npy")
    }

    /// Reads either kind of name. That of an npy file has a port.
    pub fn parse(text: &str) -> Option<(Self, Option<Port>)> {
        let mut parts: Vec<&str> = text.split('.').collect();
        let mut port = None;
        if parts.last() == Some(&"npy") {
            let at = parts.windows(2).rposition(|pair| Port::parse(pair[0], pair[1]).is_some())?;
            port = Port::parse(parts[at], parts[at + 1]);
            parts.truncate(at);
        }
        let [operator, name @ .., _task, _stream, time] = &parts[..] else { return None };
        let (operator, name) = (operator.to_string(), name.join("_"));
        Some((Self { operator, name, time: time.parse().ok()? }, port))
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.0.0.{}", self.operator, self.name, self.time)
    }
}

/// One rank's run of one graph in one iteration.
#[derive(Clone)]
pub struct Place {
    pub root: PathBuf,
    pub rank: usize,
    pub net_name: String,
    pub graph: usize,
    pub iteration: u64,
}

impl Place {
    /// The rank whose folder this is.
    pub fn rank_of(folder: &Path) -> Option<usize> {
        folder.file_name()?.to_str()?.strip_prefix("rank_")?.parse().ok()
    }

    /// The place whose [`Self::tensors`] is `folder`.
    pub fn of_tensors(folder: &Path) -> Option<Self> {
        let above = |levels| folder.ancestors().nth(levels);
        let name = |levels| above(levels)?.file_name()?.to_str();
        Some(Self {
            root: above(4)?.into(),
            rank: Self::rank_of(above(3)?)?,
            net_name: name(2)?.into(),
            graph: name(1)?.parse().ok()?,
            iteration: name(0)?.parse().ok()?,
        })
    }

    fn within_rank(&self, path: String) -> PathBuf {
        self.root.join(format!("rank_{}/{path}", self.rank))
    }

    pub fn tensors(&self) -> PathBuf {
        self.within_rank(format!("{}/{}/{}", self.net_name, self.graph, self.iteration))
    }

    pub fn constants(&self) -> PathBuf {
        self.within_rank(format!("{}/{}/constants", self.net_name, self.graph))
    }

    pub fn metadata(&self, file: &str) -> PathBuf {
        self.within_rank(format!(".dump_metadata/{file}"))
    }

    /// It lies apart from the tensors, since programs count the files there.
    pub fn index(&self) -> PathBuf {
        self.metadata(&format!("kernels/{}/{}/{}.csv", self.net_name, self.graph, self.iteration))
    }

    pub fn graph_file(&self, extension: &str) -> PathBuf {
        self.within_rank(format!("graphs/ms_output_trace_code_graph_{}.{extension}", self.graph))
    }

    pub fn execution_order(&self) -> PathBuf {
        self.within_rank(format!("execution_order/ms_execution_order_graph_{}.csv", self.graph))
    }

    pub fn dumped_iterations(&self) -> PathBuf {
        let graph = self.graph;
        self.within_rank(format!("execution_order/ms_global_execution_order_graph_{graph}.csv"))
    }
}
