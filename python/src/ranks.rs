//! Tensors that are spread over ranks, and the ranks' groups.

use engine::binding::members::{self, LayoutParts};
use pyo3::prelude::*;

use crate::autodiff::{Tensors, unwrapped, wrapped};
use crate::host::in_session;
use crate::tensor::PyTensor;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(describe_layout, module)?)?;
    module.add_function(wrap_pyfunction!(rank_blocks, module)?)?;
    module.add_function(wrap_pyfunction!(slices, module)?)?;
    module.add_function(wrap_pyfunction!(from_ranks, module)?)?;
    module.add_function(wrap_pyfunction!(differs_by_rank, module)?)?;
    module.add_function(wrap_pyfunction!(groups_like, module)?)
}

#[pyfunction]
fn describe_layout(tensor: &PyTensor) -> Option<LayoutParts> {
    members::describe_layout(&tensor.0)
}

#[pyfunction]
fn rank_blocks(tensor: &PyTensor) -> Option<Vec<Vec<usize>>> {
    engine::binding::rank_blocks(&tensor.0)
}

#[pyfunction]
fn slices(py: Python<'_>, tensor: &PyTensor) -> PyResult<Vec<PyTensor>> {
    in_session(py, |session| members::slices(session, &tensor.0)).map(wrapped)
}

#[pyfunction]
fn from_ranks(py: Python<'_>, tensors: Tensors) -> PyResult<PyTensor> {
    in_session(py, |session| engine::binding::from_ranks(session, &unwrapped(&tensors)))
        .map(PyTensor)
}

#[pyfunction]
fn differs_by_rank(tensor: &PyTensor) -> bool {
    members::differs_by_rank(&tensor.0)
}

#[pyfunction]
fn groups_like(py: Python<'_>, ranks: Vec<usize>) -> PyResult<Vec<Vec<usize>>> {
    in_session(py, |session| engine::binding::groups_like(session, &ranks))
}
