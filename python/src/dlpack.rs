//! Exchange through DLPack's capsules, in both of their versions. The structs are `dlpack.h`'s.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use engine::binding::{
    Array, Buffer, DType, Export, Geometry, MAX_RANK, Tensor, TensorType, duplicate,
};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::host::in_session;
use crate::tensor::PyTensor;

const CPU: i32 = 1;
const READ_ONLY: u64 = 1;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_capsule, module)?)?;
    module.add_function(wrap_pyfunction!(from_capsule, module)?)
}

#[repr(C)]
struct Description {
    data: *mut u8,
    /// The kind of device, and its number.
    device: [i32; 2],
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null means row-major.
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Plain {
    description: Description,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    description: Description,
}

/// What a capsule points to.
trait Managed: Sized + 'static {
    const NAME: &'static CStr;
    /// A consumer gives the capsule this name, and from then on owns what it points to.
    const USED: &'static CStr;
    fn new(description: Description, flags: u64) -> Self;
    /// `None` if it has a layout of a later major version.
    fn parts(&self) -> Option<(&Description, u64)>;
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Plain {
    const NAME: &'static CStr = c"dltensor";
    const USED: &'static CStr = c"used_dltensor";
    fn new(description: Description, _: u64) -> Self {
        Self { description, context: null_mut(), deleter: Some(free::<Self>) }
    }
    fn parts(&self) -> Option<(&Description, u64)> {
        Some((&self.description, 0))
    }
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAME: &'static CStr = c"dltensor_versioned";
    const USED: &'static CStr = c"used_dltensor_versioned";
    fn new(description: Description, flags: u64) -> Self {
        let deleter = Some(free::<Self> as _);
        Self { version: [1, 0], context: null_mut(), deleter, flags, description }
    }
    fn parts(&self) -> Option<(&Description, u64)> {
        (self.version[0] == 1).then_some((&self.description, self.flags))
    }
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

/// DLPack's code for the kind of number, and its bits.
fn element(dtype: DType) -> (u8, u8) {
    let code = match dtype {
        DType::Bool => 6,
        DType::BFloat16 => 4,
        _ if dtype.is_float() => 2,
        _ => dtype.is_unsigned().into(),
    };
    (code, dtype.size() as u8 * 8)
}

/// The struct that a consumer sees, followed by what keeps its pointers good.
#[repr(C)]
struct Lent<M> {
    managed: M,
    _tables: [Vec<i64>; 2],
    _memory: Export,
}

/// # Safety
/// `managed` must come from [`lend`], and not be used again.
unsafe extern "C" fn free<M>(managed: *mut M) {
    // SAFETY: it is the first field of a boxed `Lent`, which has C's layout.
    drop(unsafe { Box::from_raw(managed.cast::<Lent<M>>()) });
}

/// # Safety
/// `capsule` must come from [`lend`], and be about to be freed.
unsafe extern "C" fn free_unused<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: while it has its first name, no consumer has taken what it points to.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
            free(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast::<M>());
        }
    }
}

fn lend<'py, M: Managed>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyAny>> {
    let (array, memory) = in_session(py, |session| session.export(tensor))?;
    let (geometry, (code, bits)) = (array.geometry(), element(array.dtype()));
    let shape: Vec<i64> = geometry.shape.iter().map(|&size| size as i64).collect();
    let strides: Vec<i64> = geometry.strides.iter().map(|&stride| stride as i64).collect();
    let description = Description {
        data: crate::arrays::first_byte(&array),
        device: [CPU, 0],
        ndim: shape.len() as i32,
        code,
        bits,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let managed = M::new(description, if geometry.repeats_elements() { READ_ONLY } else { 0 });
    let lent =
        Box::into_raw(Box::new(Lent { managed, _tables: [shape, strides], _memory: memory }));
    // SAFETY: the name is static, and the call gives a new reference, or null with an exception.
    unsafe {
        let capsule = ffi::PyCapsule_New(lent.cast(), M::NAME.as_ptr(), Some(free_unused::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| free(lent.cast::<M>()))
    }
}

#[pyfunction]
fn to_capsule<'py>(
    py: Python<'py>,
    tensor: &PyTensor,
    versioned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    if versioned { lend::<Versioned>(py, &tensor.0) } else { lend::<Plain>(py, &tensor.0) }
}

/// Another library's tensor, which is given back when this is dropped.
struct Borrowed<M: Managed>(NonNull<M>);

// SAFETY: DLPack lets a consumer call the deleter from any thread, and nothing else is changed.
unsafe impl<M: Managed> Send for Borrowed<M> {}
// SAFETY: as for `Send`.
unsafe impl<M: Managed> Sync for Borrowed<M> {}

impl<M: Managed> Drop for Borrowed<M> {
    fn drop(&mut self) {
        // SAFETY: the struct lives until its deleter is called, which happens only here.
        unsafe { self.0.as_ref().deleter().into_iter().for_each(|delete| delete(self.0.as_ptr())) };
    }
}

impl Description {
    /// The elements' type and places, counted from the lowest address that they have.
    fn layout(&self) -> PyResult<(DType, Geometry)> {
        if self.device[0] != CPU {
            return Err(PyBufferError::new_err("Only memory on the CPU can be shared."));
        }
        let Self { code, bits, lanes, .. } = *self;
        let dtype = DType::ALL.into_iter().find(|&own| (element(own), 1) == ((code, bits), lanes));
        let dtype = dtype.ok_or_else(|| {
            PyTypeError::new_err(format!("No tensor has DLPack's type {code} of {bits} bits."))
        })?;
        let too_large = || PyBufferError::new_err("No tensor can have this shape.");
        let axes =
            0..usize::try_from(self.ndim).ok().filter(|&n| n <= MAX_RANK).ok_or_else(too_large)?;
        // SAFETY: a table that is not null has an entry for each axis.
        let entry = |table: *const i64, axis| unsafe { table.add(axis).read() };
        let shape: Vec<_> = axes.clone().map(|axis| entry(self.shape, axis) as usize).collect();
        TensorType::new(&shape, dtype).check_size().map_err(|_| too_large())?;
        let mut geometry = Geometry::contiguous(&shape);
        if !self.strides.is_null() && geometry.count() > 0 {
            geometry.strides = axes.map(|axis| entry(self.strides, axis) as isize).collect();
        }
        geometry.offset = geometry.span().start.wrapping_neg();
        Ok((dtype, geometry))
    }
}

/// Whether no two indices name one element, which a write through a view relies on.
fn is_disjoint(geometry: &Geometry) -> bool {
    let axes = geometry.shape.iter().zip(&geometry.strides).filter(|(size, _)| **size > 1);
    let mut axes: Vec<_> = axes.map(|(&size, stride)| (stride.unsigned_abs(), size)).collect();
    axes.sort_unstable();
    let reach =
        |inner, &(step, size): &(usize, usize)| (step > inner).then(|| inner + step * (size - 1));
    axes.iter().try_fold(0, reach).is_some()
}

/// `None` if the capsule is not of this version.
fn take<M: Managed>(capsule: &Bound<'_, PyAny>) -> PyResult<Option<Tensor>> {
    let (py, capsule) = (capsule.py(), capsule.as_ptr());
    // SAFETY: the check takes any object, and a capsule of this name points to such a struct.
    let managed = unsafe {
        let is_valid = ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1;
        is_valid.then(|| ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast::<M>())
    };
    let Some(managed) = managed.and_then(NonNull::new) else { return Ok(None) };
    // SAFETY: the capsule keeps the struct alive.
    let Some((description, flags)) = unsafe { managed.as_ref() }.parts() else {
        return Err(PyBufferError::new_err("The capsule is of a DLPack later than version 1."));
    };
    let (dtype, geometry) = description.layout()?;
    let (size, span) = (dtype.size(), geometry.span().end);
    let first = description.data.wrapping_add(description.byte_offset as usize);
    if span > 0 && !(first as usize).is_multiple_of(size) {
        return Err(PyBufferError::new_err("The elements are not aligned in memory."));
    }
    let start = NonNull::new(first.wrapping_sub(geometry.offset * size)).filter(|_| span > 0);
    // SAFETY: the name is static. The producer keeps the memory until its deleter is called, which
    // the buffer's owner does. Alignment is checked above, and read-only memory is only copied.
    let buffer = unsafe {
        ffi::PyCapsule_SetName(capsule, M::USED.as_ptr());
        let start = start.unwrap_or(NonNull::<u64>::dangling().cast());
        Buffer::foreign(start, span * size, Box::new(Borrowed(managed)))
    };
    let array = Array::new(buffer, geometry.clone(), dtype);
    let tensor = in_session(py, |session| match () {
        () if flags & READ_ONLY != 0 || !is_disjoint(&geometry) => {
            duplicate(session, &array, dtype)
        }
        () if geometry.is_contiguous() => Ok(Tensor::root(session.value(array))),
        () => {
            let whole = session.value(array.view(Geometry::contiguous(&[span])));
            Ok(Tensor::root(whole).with_window(geometry))
        }
    });
    tensor.map(Some)
}

#[pyfunction]
fn from_capsule(capsule: &Bound<'_, PyAny>) -> PyResult<PyTensor> {
    let tensor = match take::<Versioned>(capsule)? {
        None => take::<Plain>(capsule)?,
        found => found,
    };
    let refusal = "from_dlpack takes an object with __dlpack__, or a capsule that is not used yet.";
    tensor.map(PyTensor).ok_or_else(|| PyTypeError::new_err(refusal))
}
