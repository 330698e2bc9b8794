//! What the displays read of a tensor.

use engine::binding::{Glance, Scalar, members};
use pyo3::prelude::*;

use crate::convert;
use crate::host::in_session;
use crate::tensor::PyTensor;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyGlance>()
}

/// The least and the greatest finite element, if there are any; the counts of NaNs and of
/// infinities; and where the first of those are.
type Survey = (Vec<Py<PyAny>>, usize, usize, Vec<usize>);

#[pyclass(name = "Glance", module = "sporeling._native", frozen)]
struct PyGlance {
    glance: Glance,
    /// How many ranks hold the base, if it is spread over ranks.
    #[pyo3(get)]
    ranks: Option<usize>,
}

#[pymethods]
impl PyGlance {
    #[staticmethod]
    fn of(py: Python<'_>, tensor: &PyTensor) -> PyResult<Option<Self>> {
        let ranks = members::holders(&tensor.0);
        let glance = in_session(py, |session| Glance::of(session, &tensor.0))?;
        Ok(glance.map(|glance| Self { glance, ranks }))
    }

    fn take(&self, py: Python<'_>, indices: Vec<usize>) -> PyResult<Vec<Py<PyAny>>> {
        let taken: Vec<_> =
            in_session(py, |_| indices.into_iter().map(|index| self.glance.get(index)).collect())?;
        numbers(py, taken)
    }

    fn survey(&self, py: Python<'_>, limit: usize) -> PyResult<Survey> {
        let survey = in_session(py, |session| self.glance.survey(session, limit))?;
        let range = numbers(py, survey.range.into_iter().flat_map(<[Scalar; 2]>::from))?;
        Ok((range, survey.nans, survey.infinities, survey.positions))
    }
}

fn numbers(py: Python<'_>, scalars: impl IntoIterator<Item = Scalar>) -> PyResult<Vec<Py<PyAny>>> {
    scalars.into_iter().map(|scalar| convert::scalar(py, scalar)).collect()
}
