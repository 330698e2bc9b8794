//! Tensors: construction, attributes, indexing, ranks, and copies for NumPy.

use std::path::PathBuf;

use engine::binding::dataset::{self, Interpolation};
use engine::binding::{self, Arg, Array, DType, Result, Session, Tensor, members};

use super::calls;
use crate::handles::{self, Handle, Object};
use crate::host;
use crate::pack::{Elements, Tuple};

calls! { |session|
    shape(tensor: Tensor) => Tuple(tensor.ty().shape.to_vec());
    dtype(tensor: Tensor) => tensor.ty().dtype;
    ndim(tensor: Tensor) => tensor.ty().rank();
    size(tensor: Tensor) => tensor.ty().count();
    itemsize(tensor: Tensor) => tensor.ty().dtype.size();
    nbytes(tensor: Tensor) => tensor.ty().bytes();
    rows(tensor: Tensor) => members::rows(&tensor)?;
    strides(tensor: Tensor) => Tuple(members::byte_strides(&tensor));
    device(tensor: Tensor) => tensor.device().to_string();
    has_init(tensor: Tensor) => members::has_init(&tensor);
    is_contiguous(tensor: Tensor) => tensor.window().is_contiguous();
    item(tensor: Tensor) => session.item(&tensor)?;
    as_index(tensor: Tensor) => members::as_index(session, &tensor)?;
    describe(tensor: Tensor) => binding::describe(session, &tensor)?;
    set_name(tensor: Tensor, name: String) => tensor.set_name(&name);
    get_item(tensor: Tensor, index: Arg) => binding::get_item(session, &tensor, &index)?;
    set_item(tensor: Tensor, index: Arg, value: Arg) => {
        binding::set_item(session, &tensor, &index, &value)?
    };

    from_arg(data: Arg, dtype: Option<DType>) => binding::from_arg(session, &data, dtype)?;
    from_array(copy: Tensor, dtype: Option<DType>) => {
        match dtype.filter(|&dtype| dtype != copy.ty().dtype) {
            Some(dtype) => binding::duplicate(session, &session.whole(&copy.peek())?, dtype)?,
            None => copy,
        }
    };
    placed(tensor: Tensor, device: String) => members::placed(session, &tensor, &device)?;
    to_array(tensor: Tensor, is_printed: bool) => {
        let reason = if is_printed { members::PRINTING } else { members::LISTING };
        elements(session, session.fetch(&tensor, reason)?)?
    };
    unload(handle: Handle, address: usize) => unload(handle, address);

    refuse(operator: String, kind: String, is_array: bool) => {
        Err::<(), _>(members::refusal(&operator, &kind, is_array))?
    };
    refuse_index(kind: String) => Err::<(), _>(members::index_refusal(&kind))?;

    describe_layout(tensor: Tensor) => members::describe_layout(&tensor);
    rank_blocks(tensor: Tensor) => binding::rank_blocks(&tensor);
    slices(tensor: Tensor) => members::slices(session, &tensor)?;
    from_ranks(tensors: Vec<Tensor>) => binding::from_ranks(session, &tensors)?;
    differs_by_rank(tensor: Tensor) => members::differs_by_rank(&tensor);
    groups_like(ranks: Vec<usize>) => binding::groups_like(session, &ranks)?;

    read_idx(path: PathBuf, rank: u8) => {
        elements(session, dataset::read_idx(session.runtime(), &path, rank)?)?
    };
    read_cifar10(path: PathBuf) => {
        let (images, labels) = dataset::read_cifar10(session.runtime(), &path)?;
        (elements(session, images)?, elements(session, labels)?)
    };
    resize_images(images: Tensor, size: (usize, usize), nearest: bool) => {
        let how = if nearest { Interpolation::Nearest } else { Interpolation::Bilinear };
        let images = session.whole(&images.peek())?;
        elements(session, dataset::resize(session.runtime(), &images, size.into(), how)?)?
    };
}

fn elements(session: &Session, array: Array) -> Result<Elements> {
    let array = members::widened_for_numpy(session, &array)?.unwrap_or(array);
    let is_ready = array.geometry().is_contiguous();
    Ok(Elements(if is_ready { array } else { session.machine().duplicate(&array)? }))
}

/// Copies an array or a long reply to Python's memory, and frees it.
fn unload(handle: Handle, address: usize) {
    match handles::take(handle) {
        Some(Object::Bytes(bytes)) => host::bridge().push(address, &bytes),
        Some(Object::Array(array)) if array.ty().count() > 0 => {
            let start = array.geometry().offset * array.dtype().size();
            // SAFETY: the array is contiguous, and nothing writes to it during the copy.
            let bytes = unsafe {
                std::slice::from_raw_parts(array.buffer().start().add(start), array.ty().bytes())
            };
            host::bridge().push(address, bytes);
        }
        _ => {}
    }
}
