//! Runs `%%rust` cells through evcxr, for `python/sporeling/_rust_cells/session.py`.
//!
//! Requests come on standard input and events leave on a descriptor that Python names, both as a
//! line of JSON each. Standard output and error carry only what the user should see. The program
//! runs three times over: as this server, as the [`relay`] that evcxr starts, and below that as
//! the process that loads the cells and holds their variables.

mod diagnostics;
mod evaluator;
mod events;
mod relay;

use std::os::unix::process::parent_id;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use serde_json::{Value, json};

use evaluator::Evaluator;

const PARENT_CHECK: Duration = Duration::from_millis(500);

fn main() -> ExitCode {
    outlive_interrupts();
    if env::args().nth(1).as_deref() == Some(relay::ARGUMENT) {
        return relay::run();
    }
    evcxr::runtime_hook();

    let mut evaluator = None;
    for request in requests() {
        let outcome = match &mut evaluator {
            None => Evaluator::start(&request).map(|started| evaluator = Some(started)),
            Some(evaluator) => evaluator.run(&request),
        };
        events::report(&json!({"event": "done", "error": outcome.err()}));
    }
    end_everything()
}

/// Python interrupts the whole process group to stop the compiler, which would inherit `SIG_IGN`.
fn outlive_interrupts() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGINT, do_nothing as *const () as libc::sighandler_t) };
}

/// Python's requests. When Python is gone, the session ends, even in the middle of a cell.
fn requests() -> mpsc::Receiver<Value> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut requests = io::stdin().lines().map_while(|x| serde_json::from_str(&x.ok()?).ok());
        let _ = requests.try_for_each(|request| sender.send(request));
        end_everything()
    });
    // A process forked from Python keeps standard input open.
    let parent = parent_id();
    thread::spawn(move || {
        while parent_id() == parent {
            thread::sleep(PARENT_CHECK);
        }
        end_everything()
    });
    receiver
}

fn end_everything() -> ! {
    if let Some(directory) = env::var_os("SPORELING_CELL_FOLDER") {
        let _ = std::fs::remove_dir_all(directory);
    }
    // SAFETY: the calls take no pointers. The group exists only if this process leads it.
    unsafe { libc::killpg(libc::getpid(), libc::SIGKILL) };
    std::process::exit(0)
}
