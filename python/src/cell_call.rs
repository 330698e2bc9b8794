//! `CellBase`, the base class that gives a cell its call.
//!
//! A `__call__` in Python would cost as much as a small operator. The class is made by hand so that
//! it adds no field and no constructor, and a cell stays an ordinary object that may have any bases.

use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PySet, PyTuple};
use pyo3::{ffi, intern};

use crate::compiled;

type Object<'py> = Bound<'py, PyAny>;

/// The variables of `sporeling._state`, and those of them that are never rebound.
struct Watched {
    variables: Py<PyDict>,
    thread: Py<PyAny>,
    hooked: Py<PyDict>,
    intercepts: Py<PySet>,
    environment: Py<PyDict>,
    dump_variable: Py<PyAny>,
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let mut slots = [
        ffi::PyType_Slot { slot: ffi::Py_tp_call, pfunc: call_slot as *mut c_void },
        ffi::PyType_Slot::default(),
    ];
    let mut spec = ffi::PyType_Spec {
        name: c"sporeling._native.CellBase".as_ptr(),
        basicsize: 0,
        itemsize: 0,
        flags: (ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_BASETYPE) as c_uint,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: the slots end with an empty one, the name is static, and the result is a new reference.
    let class =
        unsafe { Bound::from_owned_ptr_or_err(module.py(), ffi::PyType_FromSpec(&mut spec)) };
    module.add("CellBase", class?)
}

unsafe extern "C" fn call_slot(
    cell: *mut ffi::PyObject,
    args: *mut ffi::PyObject,
    kwargs: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: Python calls a slot on an attached thread, and lends it an object, a tuple, and a
    // dict or null. Each call gives a new reference, or null with an exception set.
    unsafe {
        let py = Python::assume_attached();
        let cell = Borrowed::from_ptr(py, cell);
        let called = is_intercepted(&cell).and_then(|is_intercepted| {
            if !is_intercepted {
                let construct = cell.getattr(intern!(py, "construct"))?;
                return Ok(ffi::PyObject_Call(construct.as_ptr(), args, kwargs));
            }
            let (args, kwargs) =
                (Borrowed::from_ptr(py, args), Bound::from_borrowed_ptr_or_opt(py, kwargs));
            if kwargs.as_ref().is_none_or(|kwargs| kwargs.cast_unchecked::<PyDict>().is_empty())
                && let Some(result) = replayed(&cell, &args.cast_unchecked())?
            {
                return Ok(result.into_ptr());
            }
            let kwargs = kwargs.unwrap_or_else(|| PyDict::new(py).into_any());
            cell.call_method1(intern!(py, "_call_intercepted"), (args, kwargs)).map(Bound::into_ptr)
        });
        called.unwrap_or_else(|error| {
            // PyO3 frees what an error holds only on a thread that it knows to be attached.
            Python::attach(|py| error.restore(py));
            null_mut()
        })
    }
}

fn watched(py: Python<'_>) -> PyResult<&Watched> {
    static WATCHED: PyOnceLock<Watched> = PyOnceLock::new();
    WATCHED.get_or_try_init(py, || {
        let state = py.import("sporeling._state")?;
        Ok(Watched {
            variables: state.dict().unbind(),
            thread: state.getattr("thread")?.unbind(),
            hooked: state.getattr("hooked")?.extract()?,
            intercepts: state.getattr("intercepts")?.extract()?,
            environment: state.getattr("environment")?.extract()?,
            dump_variable: state.getattr("DUMP_VARIABLE")?.unbind(),
        })
    })
}

impl Watched {
    fn has_dump_variable(&self, py: Python<'_>) -> PyResult<bool> {
        self.environment.bind(py).contains(self.dump_variable.bind(py))
    }
}

fn is_intercepted(cell: &Object) -> PyResult<bool> {
    let py = cell.py();
    let watched = watched(py)?;
    Ok(!watched.intercepts.bind(py).is_empty()
        || cell.getattr(intern!(py, "_is_wrapped"))?.is_truthy()?
        || watched.has_dump_variable(py)?)
}

/// The commonest way through `GraphCache.call`, or `None` if anything needs more than that.
fn replayed<'py>(cell: &Object<'py>, args: &Bound<'py, PyTuple>) -> PyResult<Option<Object<'py>>> {
    let py = cell.py();
    let graphs = cell.getattr(intern!(py, "_compiled_graphs"))?;
    if graphs.is_none() {
        return Ok(None);
    }
    let (variant, watched) = (graphs.getattr(intern!(py, "ready"))?, watched(py)?);
    let state = watched.variables.bind(py).as_any();
    if variant.is_none()
        || !variant.getattr(intern!(py, "epoch"))?.eq(state.get_item(intern!(py, "epoch"))?)?
        || !state.get_item(intern!(py, "compiles"))?.is_truthy()?
        || !state.get_item(intern!(py, "dump"))?.is_none()
        || !watched.hooked.bind(py).is_empty()
        || watched.has_dump_variable(py)?
        || !watched.thread.bind(py).getattr(intern!(py, "recording"))?.is_none()
    {
        return Ok(None);
    }
    for is_unchanged in variant.getattr(intern!(py, "probes"))?.cast::<PyList>()? {
        if !is_unchanged.call0()?.is_truthy()? {
            return Ok(None);
        }
    }
    compiled::replay(&variant.getattr(intern!(py, "compiled"))?, args)
}
