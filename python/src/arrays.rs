//! Exchange with NumPy, through the buffer protocol.

use std::ffi::{CStr, c_int};
use std::ptr::NonNull;

use engine::binding::{Array, Buffer, DType, Export, Geometry, Tensor, members};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{ffi, intern};

use crate::dtype;
use crate::host::{glue, in_session, raised};

/// Whether it is a NumPy array. NumPy's scalars are not.
pub fn is_array(object: &Bound<'_, PyAny>) -> bool {
    glue(object.py(), "is_array", (object,)).is_ok_and(|answer| answer.is_truthy().unwrap_or(false))
}

/// A view of the memory of what `_glue.to_array` makes of `object`, and whether it may be written.
pub fn borrow(object: &Bound<'_, PyAny>) -> PyResult<(Array, bool)> {
    let py = object.py();
    let array = glue(py, "to_array", (object,))?;
    let dtype = dtype::from_python(&array.getattr(intern!(py, "dtype"))?)?;
    let mut view = ffi::Py_buffer::new();
    // SAFETY: `array` is a live object, and `view` is a fresh struct for the call to fill.
    if unsafe { ffi::PyObject_GetBuffer(array.as_ptr(), &mut view, ffi::PyBUF_STRIDES) } != 0 {
        return Err(PyErr::fetch(py));
    }
    // SAFETY: with `PyBUF_STRIDES`, both tables have `ndim` entries until the view is released.
    let entry = |table: *mut isize, axis| unsafe { table.add(axis).read() };
    let (axes, size) = (0..view.ndim as usize, dtype.size());
    let shape = axes.clone().map(|axis| entry(view.shape, axis) as usize).collect();
    let strides = axes.map(|axis| entry(view.strides, axis) / size as isize).collect();
    let (first, writable) = (view.buf.cast::<u8>(), view.readonly == 0);
    // SAFETY: the view was filled above, and its tables are not used again.
    unsafe { ffi::PyBuffer_Release(&mut view) };
    let mut geometry = Geometry { offset: 0, shape, strides };
    geometry.offset = geometry.span().start.wrapping_neg();
    let start =
        NonNull::new(first.wrapping_sub(geometry.offset * size)).unwrap_or(NonNull::dangling());
    // SAFETY: NumPy neither moves nor frees an array's memory while the array has another owner,
    // and `to_array` gives only aligned arrays. Memory that is not writable is only copied from.
    let buffer =
        unsafe { Buffer::foreign(start, geometry.span().end * size, Box::new(array.unbind())) };
    Ok((Array::new(buffer, geometry, dtype), writable))
}

pub fn copy_in(object: &Bound<'_, PyAny>, dtype: Option<DType>) -> PyResult<Tensor> {
    let (array, _) = borrow(object)?;
    in_session(object.py(), |session| {
        engine::binding::duplicate(session, &array, dtype.unwrap_or(array.dtype()))
    })
}

/// Shares the array's memory if it is contiguous and writable, and copies it otherwise.
pub fn share(object: &Bound<'_, PyAny>) -> PyResult<Tensor> {
    if !is_array(object) {
        return Err(raised(object.py(), "not_an_array", (object,)));
    }
    let (array, writable) = borrow(object)?;
    in_session(object.py(), |session| match writable && array.geometry().is_contiguous() {
        true => Ok(Tensor::root(session.value(array))),
        false => engine::binding::duplicate(session, &array, array.dtype()),
    })
}

/// An array on the tensor's own memory, where that is possible.
pub fn share_out<'py>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    let (array, export) = in_session(py, |session| session.export(tensor))?;
    to_numpy(py, array, export)
}

/// An array that the caller only reads, and drops at once.
pub fn peek_out<'py>(
    py: Python<'py>,
    tensor: &Tensor,
    reason: &str,
) -> PyResult<Bound<'py, PyAny>> {
    to_numpy(py, in_session(py, |session| session.fetch(tensor, reason))?, None)
}

pub fn to_numpy(
    py: Python<'_>,
    mut array: Array,
    export: impl Into<Option<Export>>,
) -> PyResult<Bound<'_, PyAny>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let mut export = export.into();
    if let Some(wide) = in_session(py, |session| members::widened_for_numpy(session, &array))? {
        (array, export) = (wide, None);
    }
    AS_ARRAY.import(py, "numpy", "asarray")?.call1((Memory::of(array, export),))
}

/// Fills `view` for a reader of the buffer protocol, who shares the tensor's memory.
///
/// # Safety
/// `view` must be the struct that Python passed to `__getbuffer__`.
pub unsafe fn lend(
    py: Python<'_>,
    tensor: &Tensor,
    view: *mut ffi::Py_buffer,
    flags: c_int,
) -> PyResult<()> {
    if tensor.ty().dtype == DType::BFloat16 {
        return Err(PyBufferError::new_err("The buffer protocol has no bfloat16; DLPack has."));
    }
    let (array, export) = in_session(py, |session| session.export(tensor))?;
    let memory = Bound::new(py, Memory::of(array, Some(export)))?;
    // SAFETY: the caller vouches for `view`.
    unsafe { Memory::__getbuffer__(memory, view, flags) }
}

/// The address of the element whose indices are all zero.
pub fn first_byte(array: &Array) -> *mut u8 {
    let offset = if array.geometry().count() == 0 { 0 } else { array.geometry().offset };
    array.buffer().start().wrapping_add(offset * array.dtype().size())
}

/// The memory behind a NumPy array that came from a tensor.
#[pyclass(module = "sporeling._native", frozen)]
struct Memory {
    array: Array,
    shape: Vec<isize>,
    strides: Vec<isize>,
    _export: Option<Export>,
}

impl Memory {
    fn of(array: Array, export: Option<Export>) -> Self {
        let size = array.dtype().size() as isize;
        let shape = array.shape().iter().map(|&size| size as isize).collect();
        let strides = array.geometry().strides.iter().map(|stride| stride * size).collect();
        Self { array, shape, strides, _export: export }
    }
}

fn format_code(dtype: DType) -> &'static CStr {
    let long_is_wide = size_of::<std::ffi::c_long>() == 8;
    match dtype {
        DType::Bool => c"?",
        DType::Int8 => c"b",
        DType::Int16 => c"h",
        DType::Int32 => c"i",
        DType::Int64 if long_is_wide => c"l",
        DType::Int64 => c"q",
        DType::UInt8 => c"B",
        DType::UInt16 | DType::BFloat16 => c"H",
        DType::UInt32 => c"I",
        DType::UInt64 if long_is_wide => c"L",
        DType::UInt64 => c"Q",
        DType::Float16 => c"e",
        DType::Float32 => c"f",
        DType::Float64 => c"d",
    }
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let Self { array, shape, strides, .. } = this.get();
        let (geometry, size) = (array.geometry(), array.dtype().size());
        let asks = |request: c_int| flags & request == request;
        let needs_rows = !asks(ffi::PyBUF_STRIDES)
            || asks(ffi::PyBUF_C_CONTIGUOUS)
            || asks(ffi::PyBUF_ANY_CONTIGUOUS);
        let reversed: Vec<_> = (0..shape.len()).rev().collect();
        if view.is_null()
            || (needs_rows && !geometry.is_contiguous())
            || (asks(ffi::PyBUF_F_CONTIGUOUS) && !geometry.permute(&reversed).is_contiguous())
        {
            return Err(PyBufferError::new_err("The tensor is not contiguous."));
        }
        if asks(ffi::PyBUF_WRITABLE) && geometry.repeats_elements() {
            return Err(PyBufferError::new_err("A broadcast tensor cannot be written."));
        }
        let mut filled = ffi::Py_buffer::new();
        filled.buf = first_byte(array).cast();
        filled.len = (geometry.count() * size) as isize;
        filled.itemsize = size as isize;
        filled.readonly = geometry.repeats_elements().into();
        filled.ndim = if asks(ffi::PyBUF_ND) { shape.len() as c_int } else { 1 };
        if asks(ffi::PyBUF_FORMAT) {
            filled.format = format_code(array.dtype()).as_ptr().cast_mut();
        }
        if asks(ffi::PyBUF_ND) {
            filled.shape = shape.as_ptr().cast_mut();
        }
        if asks(ffi::PyBUF_STRIDES) {
            filled.strides = strides.as_ptr().cast_mut();
        }
        filled.obj = this.into_ptr();
        // SAFETY: Python passes a struct to fill. What it points to lives as long as `obj` does.
        unsafe { view.write(filled) };
        Ok(())
    }
}
