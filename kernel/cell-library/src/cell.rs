//! What the code around a cell calls. `python/sporeling/_rust_cells/session.py` is the other end.

use std::any::type_name;
use std::fmt::Debug;
use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{env, panic, process, slice};

use engine::binding::{Device, Host, TensorType, bail, error};
use engine::{DType, Result, Tensor};
use serde_json::{Value, json};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Stops at the next operator after a `SIGINT`, which keeps the cells' variables.
pub(crate) struct Interruptible;

impl Host for Interruptible {
    fn check_interrupt(&self) -> Result<()> {
        if INTERRUPTED.load(Relaxed) {
            bail!(Host, "the cell was interrupted");
        }
        Ok(())
    }
}

/// Lives as long as a cell runs.
pub struct Running(());

impl Drop for Running {
    fn drop(&mut self) {
        // evcxr's own output has another buffer, so it would leave half a line in this one.
        let _ = std::io::stdout().flush();
    }
}

/// Starts a cell, in Python's working directory if there is one.
pub fn begin(directory: &str) -> Running {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        extern "C" fn interrupt(_: libc::c_int) {
            INTERRUPTED.store(true, Relaxed);
        }
        // SAFETY: the handler only stores to an atomic, and this library is never unloaded.
        unsafe { libc::signal(libc::SIGINT, interrupt as *const () as libc::sighandler_t) };
        panic::set_hook(Box::new(|panic| {
            let message = panic.payload_as_str().unwrap_or("no message");
            let place = panic.location().map(|place| (place.file(), place.line()));
            report(&json!({"event": "panic", "message": message, "place": place}));
        }));
    });
    INTERRUPTED.store(false, Relaxed);
    let _ = env::set_current_dir(directory);
    report(&json!({"event": "began", "process": process::id()}));
    Running(())
}

/// The tensor whose elements Python has put at `offset` in the shared memory.
pub fn receive(offset: u64, dtype: DType, shape: &[usize]) -> Result<Tensor> {
    let (runtime, ty) = (crate::runtime(), TensorType::new(shape, dtype));
    let session = runtime.session();
    let array = session.machine().empty(&ty, Device::Cpu)?;
    // SAFETY: the buffer is new, holds this many bytes, and any bytes are valid elements.
    let bytes = unsafe { slice::from_raw_parts_mut(array.buffer().start(), ty.bytes()) };
    memory().read_exact_at(bytes, offset).map_err(no_exchange)?;
    Ok(Tensor::from_raw(runtime, session.wrap(session.value(array))?))
}

/// Adds `tensor` to the shared memory, for Python to bind to `name`.
pub fn send(name: &str, tensor: &Tensor) -> Result<()> {
    let (array, dtype, memory) = (tensor.contiguous_array()?, tensor.dtype(), memory());
    let first = array.buffer().start().wrapping_add(array.geometry().offset * dtype.size());
    // SAFETY: the array is contiguous from `first`, and only this thread can reach it.
    let bytes = unsafe { slice::from_raw_parts(first, tensor.size() * dtype.size()) };
    let offset = memory.metadata().map_err(no_exchange)?.len();
    memory.write_all_at(bytes, offset).map_err(no_exchange)?;
    let (dtype, shape) = (dtype.to_string(), tensor.shape());
    report(&json!({
        "event": "tensor", "name": name, "offset": offset, "dtype": dtype, "shape": shape,
    }));
    Ok(())
}

/// Shows a cell's last expression. Without the method, evcxr would compile the cell a second time.
pub trait ShownInCell: Debug {
    fn evcxr_display(&self) {
        if type_name::<Self>() != "()" {
            report(&json!({"event": "value", "text": format!("{self:?}")}));
        }
    }
}

impl<T: Debug + ?Sized> ShownInCell for T {}

fn no_exchange(cause: std::io::Error) -> engine::Error {
    error!(Io, "a tensor could not cross between Python and Rust: {cause}")
}

fn memory() -> ManuallyDrop<File> {
    inherited("SPORELING_CELL_MEMORY")
}

fn report(event: &Value) {
    // Holding this lock keeps the events of two threads apart.
    let _turn = std::io::stderr().lock();
    // If Python has gone, this process is about to be ended.
    let _ = inherited("SPORELING_CELL_EVENTS").write_all(format!("{event}\n").as_bytes());
}

fn inherited(variable: &str) -> ManuallyDrop<File> {
    let descriptor = env::var(variable).ok().and_then(|number| number.parse().ok());
    // SAFETY: Python opened the descriptor for this process, and nothing here closes it.
    ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor.expect("Python names a descriptor")) })
}
