//! Tensors that are spread over ranks, and the ranks' groups.

use engine::binding::Data;
use pyo3::prelude::*;

use crate::autodiff::{Tensors, unwrapped};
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

/// The device matrix, the tensor map and the shape of a slice.
type LayoutParts = (Vec<usize>, Vec<isize>, Vec<usize>);

#[pyfunction]
fn describe_layout(tensor: &PyTensor) -> Option<LayoutParts> {
    match tensor.0.peek().data() {
        Data::Sharded(whole) if !tensor.0.is_view() => {
            let (matrix, map) = whole.layout.as_mindspore();
            Some((matrix, map, whole.slices[0].shape().to_vec()))
        }
        _ => None,
    }
}

#[pyfunction]
fn rank_blocks(tensor: &PyTensor) -> Option<Vec<Vec<usize>>> {
    engine::binding::rank_blocks(&tensor.0)
}

#[pyfunction]
fn slices(py: Python<'_>, tensor: &PyTensor) -> PyResult<Vec<PyTensor>> {
    in_session(py, |session| {
        let value = session.read(&tensor.0)?;
        let arrays = match value.data() {
            Data::Sharded(whole) => whole.slices.clone(),
            Data::PerRank(own) => own.to_vec(),
            _ => vec![session.whole(&value)?],
        };
        arrays.into_iter().map(|array| session.wrap(session.value(array)).map(PyTensor)).collect()
    })
}

#[pyfunction]
fn from_ranks(py: Python<'_>, tensors: Tensors) -> PyResult<PyTensor> {
    in_session(py, |session| engine::binding::from_ranks(session, &unwrapped(&tensors)))
        .map(PyTensor)
}

#[pyfunction]
fn differs_by_rank(tensor: &PyTensor) -> bool {
    tensor.0.peek().data().per_rank().is_some()
}

#[pyfunction]
fn groups_like(py: Python<'_>, ranks: Vec<usize>) -> PyResult<Vec<Vec<usize>>> {
    in_session(py, |session| engine::binding::groups_like(session, &ranks))
}
