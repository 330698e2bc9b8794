//! The engine's objects that Python holds, by number.
//!
//! Invariant: a number is never given twice, so a stale one is an error and never another object.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use engine::binding::checkpoint::{Merge, Snapshot};
use engine::binding::dump::Dump;
use engine::binding::{
    Annotation, Arg, Array, Compiled, Glance, Program, Result, Tape, Tensor, error,
};

use crate::host::Lent;
use crate::pack::{Pack, Packer};
use crate::unpack::FromArg;

pub type Handle = u64;

pub enum Object {
    Tensor(Tensor),
    /// Contiguous elements, or a long reply, that Python is about to copy.
    Array(Array),
    Bytes(Vec<u8>),
    Annotation(Rc<Annotation>),
    Tape(Tape),
    Compiled(Rc<Compiled<Arc<Lent>>>),
    Program(Arc<Program>),
    Merge(Arc<Merge>),
    Snapshot(Rc<Snapshot>),
    Dump(Arc<Dump>),
    Glance(Rc<Glance>),
}

thread_local! {
    static HELD: RefCell<BTreeMap<Handle, Object>> = const { RefCell::new(BTreeMap::new()) };
    static LAST: Cell<Handle> = const { Cell::new(0) };
}

pub fn hold(object: Object) -> Handle {
    let handle = LAST.get() + 1;
    LAST.set(handle);
    HELD.with_borrow_mut(|held| held.insert(handle, object));
    handle
}

pub fn take(handle: Handle) -> Option<Object> {
    HELD.with_borrow_mut(|held| held.remove(&handle))
}

pub fn count() -> usize {
    HELD.with_borrow(BTreeMap::len)
}

pub fn tensor(handle: Handle) -> Result<Tensor> {
    find(handle, |object| if let Object::Tensor(it) = object { Some(it.clone()) } else { None })
}

fn find<T>(handle: Handle, pick: impl FnOnce(&Object) -> Option<T>) -> Result<T> {
    HELD.with_borrow(|held| held.get(&handle).and_then(pick))
        .ok_or_else(|| error!(Runtime, "an object is used after the garbage collector freed it"))
}

/// These cross as plain numbers, which Python's classes wrap.
macro_rules! by_handle {
    ($($variant:ident($type:ty)),+) => {$(
        impl Pack for $type {
            fn pack(self, packer: &mut Packer) {
                hold(Object::$variant(self)).pack(packer);
            }
        }

        impl FromArg for $type {
            fn from_arg(arg: Arg) -> Result<Self> {
                find(Handle::from_arg(arg)?, |object| match object {
                    Object::$variant(it) => Some(it.clone()),
                    _ => None,
                })
            }
        }
    )+};
}

by_handle!(
    Annotation(Rc<Annotation>),
    Tape(Tape),
    Compiled(Rc<Compiled<Arc<Lent>>>),
    Program(Arc<Program>),
    Merge(Arc<Merge>),
    Snapshot(Rc<Snapshot>),
    Dump(Arc<Dump>),
    Glance(Rc<Glance>)
);
