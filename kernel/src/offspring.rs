//! Finds and ends the processes that this one has started.

use std::collections::HashSet;
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{SigHandler, Signal, kill, killpg, signal};
use nix::unistd::{Pid, getpid, getsid};

/// Asks them to end, and after a fifth of a second insists.
pub fn end_all() {
    let Some(mut living) = processes().map(|all| offspring(&all, getpid())) else {
        return end_group();
    };
    living.iter().for_each(|&id| _ = kill(id, Signal::SIGTERM));
    for _ in 0..20 {
        if living.is_empty() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
        living.retain(|&id| Process::read(id).is_some());
    }
    living.iter().for_each(|&id| _ = kill(id, Signal::SIGKILL));
}

/// Without /proc, only those that have stayed in the kernel's own group can be reached.
fn end_group() {
    if getsid(None) == Ok(getpid()) {
        // SAFETY: to ignore a signal installs no code.
        _ = unsafe { signal(Signal::SIGTERM, SigHandler::SigIgn) };
        _ = killpg(getpid(), Signal::SIGTERM);
    }
}

struct Process {
    id: Pid,
    parent: Pid,
    session: Pid,
}

impl Process {
    /// `None` once it has ended.
    fn read(id: Pid) -> Option<Self> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        // The name comes first, in brackets, and may hold anything.
        let line = String::from_utf8_lossy(&line);
        let fields: Vec<&str> = line.rsplit_once(')')?.1.split_whitespace().collect();
        let [state, parent, _group, session, ..] = fields[..] else { return None };
        let parse = |text: &str| text.parse().ok().map(Pid::from_raw);
        (state != "Z").then_some(Self { id, parent: parse(parent)?, session: parse(session)? })
    }
}

fn processes() -> Option<Vec<Process>> {
    let entries = fs::read_dir("/proc").ok()?.flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Some(ids.map(Pid::from_raw).filter_map(Process::read).collect())
}

/// The descendants of `root`, and the orphans in a session that one of the family leads.
fn offspring(all: &[Process], root: Pid) -> HashSet<Pid> {
    let mut family = HashSet::from([root]);
    loop {
        let known = family.len();
        for process in all {
            if family.contains(&process.parent) || family.contains(&process.session) {
                family.insert(process.id);
            }
        }
        if family.len() == known {
            family.remove(&root);
            return family;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_descendants_and_their_orphans_are_offspring() {
        let table = [(5, 1, 5), (13, 12, 12), (10, 5, 5), (11, 5, 5), (12, 10, 12), (14, 1, 12)];
        let all = table
            .map(|(id, parent, session)| [id, parent, session].map(Pid::from_raw))
            .map(|[id, parent, session]| Process { id, parent, session });
        assert_eq!(offspring(&all, Pid::from_raw(10)), [12, 13, 14].map(Pid::from_raw).into());
    }
}
