//! The history file, which any number of sessions share.
//!
//! Format 1 is UTF-8: the line `#sporeling history 1`, then one entry a line, oldest first, with
//! `\\` for a backslash and `\n` for a line break. A damaged line costs only its own entry.
//!
//! Invariant: the file is only appended to or atomically replaced, under its lock. Rustyline's own
//! file is rewritten in place, and is unreadable from its first damaged byte on.

use std::env;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use crate::tty;

pub const KEPT_ENTRIES: usize = 10_000;
const SIGNATURE: &str = "#sporeling history ";
const HEADER: &str = "#sporeling history 1\n";

/// After its first failure, which it reports, it leaves the file alone.
pub struct History {
    path: Option<PathBuf>,
}

impl History {
    pub fn from_environment() -> Self {
        let default = || {
            let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
            let state = state.filter(|folder| folder.is_absolute());
            Some(
                state
                    .or_else(|| Some(env::home_dir()?.join(".local/state")))?
                    .join("sporeling/history"),
            )
        };
        let path = env::var_os("SPORELING_HISTORY").map(PathBuf::from).or_else(default);
        // Absolute, since the session may change its directory. An empty path has no such form.
        Self { path: path.and_then(|path| std::path::absolute(path).ok()) }
    }

    pub fn load(&mut self) -> Vec<String> {
        self.attempt(load).unwrap_or_default()
    }

    pub fn append(&mut self, entry: &str) {
        self.attempt(|path| append(path, entry));
    }

    fn attempt<T>(&mut self, action: impl FnOnce(&Path) -> io::Result<T>) -> Option<T> {
        let path = self.path.take()?;
        let result = action(&path);
        match &result {
            Ok(_) => self.path = Some(path),
            Err(error) => {
                tty::note(&format!("history is not saved in {}: {error}", path.display()))
            }
        }
        result.ok()
    }
}

fn load(path: &Path) -> io::Result<Vec<String>> {
    let bytes = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Ok(metadata) if !metadata.is_file() => return Err(io::Error::other("it is not a file")),
        _ => fs::read(path)?,
    };
    let is_ours = bytes.starts_with(HEADER.as_bytes());
    if !is_ours && bytes.starts_with(SIGNATURE.as_bytes()) {
        return Err(io::Error::other("it has a format that this version does not know"));
    }
    if is_ours && lines(&bytes).count() > 2 * KEPT_ENTRIES {
        // A file that cannot be shortened is still good to read.
        _ = shorten(path);
    }
    Ok(recent_entries(&bytes))
}

fn append(path: &Path, entry: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = open_locked(path)?;
    let mut last = [b'\n'];
    let lead = match file.metadata()?.len() {
        0 => HEADER,
        length => {
            file.read_exact_at(&mut last, length - 1)?;
            if last == [b'\n'] { "" } else { "\n" }
        }
    };
    file.write_all([lead, &encode(entry)].concat().as_bytes())
}

fn shorten(path: &Path) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let mut locked = open_locked(&path)?;
    let mut bytes = Vec::new();
    locked.read_to_end(&mut bytes)?;
    let entries: String = recent_entries(&bytes).iter().map(|entry| encode(entry)).collect();

    let mut draft = path.clone().into_os_string();
    draft.push(".new");
    let mut file = private().write(true).truncate(true).open(&draft)?;
    file.write_all([HEADER, &entries].concat().as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)
}

/// Waits two seconds at most, so that a stopped session cannot hang the others.
fn open_locked(path: &Path) -> io::Result<File> {
    for _ in 0..200 {
        let file = private().read(true).append(true).open(path)?;
        // Where the file system has no locks, appending is still safe enough.
        let is_busy = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        if !is_busy && file.metadata()?.ino() == fs::metadata(path)?.ino() {
            return Ok(file);
        }
        thread::sleep(Duration::from_millis(10));
    }
    Err(io::Error::other("another process keeps it locked"))
}

/// Entries can hold secrets, so only their owner may read them.
fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).mode(0o600);
    options
}

fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let body = bytes.strip_prefix(HEADER.as_bytes()).unwrap_or(bytes);
    body.split_inclusive(|&byte| byte == b'\n')
}

fn recent_entries(bytes: &[u8]) -> Vec<String> {
    let mut entries: Vec<_> = lines(bytes).rev().filter_map(decode).take(KEPT_ENTRIES).collect();
    entries.reverse();
    entries
}

fn encode(entry: &str) -> String {
    entry.replace('\\', "\\\\").replace('\n', "\\n") + "\n"
}

fn decode(line: &[u8]) -> Option<String> {
    let mut characters = str::from_utf8(line).ok()?.strip_suffix('\n')?.chars();
    let mut entry = String::new();
    while let Some(c) = characters.next() {
        entry.push(match c {
            '\\' => match characters.next()? {
                'n' => '\n',
                '\\' => '\\',
                _ => return None,
            },
            _ if c.is_control() && c != '\t' => return None,
            _ => c,
        });
    }
    (!entry.is_empty()).then_some(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A path in a folder that is removed afterwards.
    struct Scratch(PathBuf);

    impl Scratch {
        fn new(name: &str) -> Self {
            let folder = env::temp_dir().join(format!("sporeling-{}-{name}", std::process::id()));
            fs::create_dir_all(&folder).unwrap();
            Self(folder.join("history"))
        }
    }

    impl Drop for Scratch {
        fn drop(&mut self) {
            fs::remove_dir_all(self.0.parent().unwrap()).unwrap();
        }
    }

    #[test]
    fn format_one_is_stable() {
        let Scratch(path) = &Scratch::new("format");
        let entries = ["if é:\n\tprint('\\n')", "# remark"];
        entries.iter().for_each(|entry| append(path, entry).unwrap());
        let expected = "#sporeling history 1\nif é:\\n\tprint('\\\\n')\n# remark\n";
        assert_eq!(fs::read_to_string(path).unwrap(), expected);
        assert_eq!(load(path).unwrap(), entries);
    }

    #[test]
    fn damage_costs_only_its_line() {
        let Scratch(path) = &Scratch::new("damage");
        fs::write(path, b"#sporeling history 1\na\n\xff\xfe\n\0\0\nb\ncut\\").unwrap();
        append(path, "c").unwrap();
        assert_eq!(load(path).unwrap(), ["a", "b", "c"]);
    }

    #[test]
    fn a_later_format_is_refused() {
        let Scratch(path) = &Scratch::new("later");
        fs::write(path, "#sporeling history 12\na\n").unwrap();
        assert!(load(path).unwrap_err().to_string().contains("format"));
    }

    #[test]
    fn shortening_loses_no_concurrent_entry() {
        let Scratch(path) = &Scratch::new("shorten");
        fs::write(path, HEADER.to_owned() + &"old\n".repeat(2 * KEPT_ENTRIES + 1)).unwrap();
        let written: Vec<_> = (0..200).map(|number| number.to_string()).collect();
        thread::scope(|scope| {
            scope.spawn(|| written.iter().for_each(|entry| append(path, entry).unwrap()));
            load(path).unwrap();
        });
        assert!(load(path).unwrap().ends_with(&written));
        assert!(lines(&fs::read(path).unwrap()).count() <= KEPT_ENTRIES + written.len());
    }
}
