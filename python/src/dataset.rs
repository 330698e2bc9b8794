//! Data files and image resizing, on NumPy arrays.

use std::path::PathBuf;

use engine::binding::dataset::{self, Interpolation};
use pyo3::prelude::*;

use crate::arrays::{borrow, to_numpy};
use crate::host::in_session;

type NumPy<'py> = Bound<'py, PyAny>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_idx, module)?)?;
    module.add_function(wrap_pyfunction!(read_cifar10, module)?)?;
    module.add_function(wrap_pyfunction!(resize_images, module)?)
}

#[pyfunction]
fn read_idx(py: Python<'_>, path: PathBuf, rank: u8) -> PyResult<NumPy<'_>> {
    to_numpy(py, in_session(py, |session| dataset::read_idx(session.runtime(), &path, rank))?, None)
}

#[pyfunction]
fn read_cifar10(py: Python<'_>, path: PathBuf) -> PyResult<(NumPy<'_>, NumPy<'_>)> {
    let (images, labels) =
        in_session(py, |session| dataset::read_cifar10(session.runtime(), &path))?;
    Ok((to_numpy(py, images, None)?, to_numpy(py, labels, None)?))
}

#[pyfunction]
fn resize_images<'py>(
    images: &NumPy<'py>,
    size: [usize; 2],
    nearest: bool,
) -> PyResult<NumPy<'py>> {
    let (py, (images, _)) = (images.py(), borrow(images)?);
    let interpolation = if nearest { Interpolation::Nearest } else { Interpolation::Bilinear };
    let resized =
        in_session(py, |session| dataset::resize(session.runtime(), &images, size, interpolation))?;
    to_numpy(py, resized, None)
}
