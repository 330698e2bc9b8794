//! The context, the cell scope, and what the machine has done so far.

use std::collections::BTreeMap;

use engine::binding::{Device, members};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::host::{in_session, runtime};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    macro_rules! add {
        ($($function:ident),+) => { $(module.add_function(wrap_pyfunction!($function, module)?)?;)+ };
    }
    add!(is_tracing, enter_scope, exit_scope, set_device_target, set_seed);
    add!(traffic, reset_traffic, memory, empty_cache, machine);
    Ok(())
}

#[pyfunction]
fn is_tracing(py: Python<'_>) -> PyResult<bool> {
    in_session(py, |session| Ok(session.is_tracing()))
}

#[pyfunction]
fn enter_scope(py: Python<'_>, name: &str) -> PyResult<()> {
    in_session(py, |session| {
        session.enter_scope(name);
        Ok(())
    })
}

#[pyfunction]
fn exit_scope(py: Python<'_>) -> PyResult<()> {
    in_session(py, |session| {
        session.exit_scope();
        Ok(())
    })
}

#[pyfunction]
fn set_device_target(py: Python<'_>, name: &str) -> PyResult<()> {
    in_session(py, |session| session.runtime().set_device(Device::from_name(name)?))
}

#[pyfunction]
fn set_seed(py: Python<'_>, seed: u64) -> PyResult<()> {
    in_session(py, |session| members::set_seed(session, seed))
}

#[pyfunction]
fn traffic() -> BTreeMap<(String, String), (u64, u64)> {
    members::traffic(runtime()).into_iter().collect()
}

#[pyfunction]
fn reset_traffic() {
    runtime().machine().reset_traffic();
}

#[pyfunction]
fn memory(py: Python<'_>, device: &str) -> PyResult<BTreeMap<&'static str, usize>> {
    in_session(py, |session| members::memory(session.runtime(), device)).map(BTreeMap::from)
}

#[pyfunction]
fn empty_cache() {
    runtime().machine().empty_cache();
}

#[pyfunction]
fn machine(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let (machine, facts) = (runtime().machine(), PyDict::new(py));
    facts.set_item("threads", machine.pool().threads())?;
    facts.set_item("instruction_set", engine::binding::instruction_set())?;
    facts.set_item("memory_limit", machine.memory_limit())?;
    facts.set_item("optimised", !cfg!(debug_assertions))?;
    Ok(facts)
}
