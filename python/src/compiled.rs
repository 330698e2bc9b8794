//! Compiled functions and their programs.

use std::collections::BTreeMap;
use std::sync::Arc;

use engine::binding::{Compiled, Program, Result, Source, Tensor, Traced};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::autodiff::{Tensors, unwrapped};
use crate::host::{callback, in_session};
use crate::ranks::{LayoutParts, layout_parts};
use crate::tensor::PyTensor;

/// Whatever Python needs to rebuild a function's results around their tensors.
type Structure = Arc<Py<PyAny>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyCompiled>()?;
    module.add_class::<PyProgram>()
}

fn run_python(function: &Py<PyAny>, arguments: Vec<Tensor>) -> Result<Traced<Structure>> {
    callback(|py| {
        let arguments: Vec<_> = arguments.into_iter().map(PyTensor).collect();
        let (results, structure): (Tensors, Py<PyAny>) =
            function.call1(py, (arguments,))?.extract(py)?;
        Ok((unwrapped(&results), Arc::new(structure)))
    })
}

#[pyclass(name = "Compiled", module = "sporeling._native", frozen)]
struct PyCompiled(Compiled<Structure>);

#[pymethods]
impl PyCompiled {
    #[new]
    fn new() -> Self {
        Self(Compiled::default())
    }

    fn call(
        &self,
        py: Python<'_>,
        tensors: Tensors,
        trace: Py<PyAny>,
        on_compile: Py<PyAny>,
    ) -> PyResult<(Vec<PyTensor>, Py<PyAny>)> {
        let mut tell = |program: &Arc<Program>| {
            callback(|py| on_compile.call1(py, (PyProgram(program.clone()),)).map(drop))
        };
        let (results, structure) = in_session(py, |session| {
            self.0.call(
                session,
                &unwrapped(&tensors),
                &mut |arguments| run_python(&trace, arguments),
                &mut tell,
            )
        })?;
        Ok((results.into_iter().map(PyTensor).collect(), structure.clone_ref(py)))
    }

    fn compile(
        &self,
        py: Python<'_>,
        tensors: Tensors,
        trace: Py<PyAny>,
        global_shapes: bool,
    ) -> PyResult<(PyProgram, bool)> {
        let (program, is_new) = in_session(py, |session| {
            self.0.compile(
                session,
                &unwrapped(&tensors),
                &mut |arguments| run_python(&trace, arguments),
                global_shapes,
            )
        })?;
        Ok((PyProgram(program), is_new))
    }
}

/// Builds a dict with fixed keys.
macro_rules! record {
    ($py:expr, $($key:literal: $value:expr),+ $(,)?) => {{
        let record = PyDict::new($py);
        $(record.set_item($key, $value)?;)+
        PyResult::Ok(record)
    }};
}

#[pyclass(name = "Program", module = "sporeling._native", frozen)]
struct PyProgram(Arc<Program>);

#[pymethods]
impl PyProgram {
    fn stages(&self, py: Python<'_>) -> PyResult<Vec<(&'static str, String)>> {
        let stages = in_session(py, |_| self.0.stages())?;
        Ok(stages.into_iter().map(|(name, graph)| (name, format!("{graph:#}"))).collect())
    }

    fn protobuf(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        in_session(py, |_| self.0.protobuf())
    }

    fn text(&self, py: Python<'_>) -> PyResult<String> {
        in_session(py, |_| Ok(self.0.report()?.to_string()))
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let report = in_session(py, |_| self.0.report())?;
        let line = |source: &Option<Source>| source.as_ref().map(Source::to_string);
        let shape = |shape: &[usize]| PyTuple::new(py, shape);
        let collectives = report.collectives.iter().map(|c| {
            record!(py, "kind": c.kind, "phase": c.phase.name(), "group_size": c.group_size, "bytes": c.bytes,
                "source": line(&c.source), "position": c.position,
                "input_shape": shape(&c.input.shape)?, "output_shape": shape(&c.output.shape)?)
        });
        let operators = report.operators.iter().map(|op| {
            let outputs = op.outputs.iter().map(|ty| shape(&ty.shape)).collect::<PyResult<Vec<_>>>()?;
            let cuts = op.strategy.as_ref().map(|strategy| &strategy.inputs).into_py_any(py)?;
            record!(py, "name": op.name, "phase": op.phase.name(), "scope": &*op.scope, "source": line(&op.source),
                "device": op.device.to_string(), "strategy": cuts, "output_shapes": outputs, "position": op.position)
        });
        let parameters = report.parameters.iter().map(|p| {
            record!(py, "name": &*p.name, "shape": shape(&p.whole.shape)?, "slice_shape": shape(&p.slice.shape)?)
        });
        record!(py,
            "ranks": report.context.parallel.ranks(),
            "parallel_mode": report.context.parallel.mode.name(),
            "device": report.context.device.to_string(),
            "peak_bytes_per_rank": report.peak_bytes_per_rank,
            "collectives": collectives.collect::<PyResult<Vec<_>>>()?,
            "operators": operators.collect::<PyResult<Vec<_>>>()?,
            "parameters": parameters.collect::<PyResult<Vec<_>>>()?,
        )
    }

    fn parameter_layouts(&self) -> BTreeMap<String, LayoutParts> {
        let parameters = self.0.parameters().into_iter();
        parameters
            .filter_map(|p| Some((p.name.to_string(), layout_parts(&p.layout?, &p.slice.shape))))
            .collect()
    }
}
