//! Tensors: what users hold.
//!
//! A root tensor names a value; if that is an array, it is contiguous. A view names a window of a
//! root and holds no memory, so it sees every write, and a write through it reaches the root.

use std::sync::Arc;

use devices::{Device, Geometry, Result, TensorType, bail};
use ops::Typed;
use parking_lot::Mutex;

use crate::Value;

/// Clones are the same tensor.
#[derive(Clone)]
pub struct Tensor(Arc<Kind>);

enum Kind {
    Root(Root),
    View(Box<View>),
}

pub(crate) struct Root {
    /// The id of its first value, which tells whether it is older than a trace.
    born: u64,
    state: Mutex<State>,
}

struct State {
    value: Value,
    name: Option<Arc<str>>,
}

pub(crate) struct View {
    pub root: Tensor,
    pub root_type: TensorType,
    pub window: Geometry,
    pub seen: Mutex<Seen>,
}

impl View {
    #[inline]
    pub fn check_root(&self, root: &Value) -> Result<()> {
        if *root.ty() != self.root_type {
            bail!(Runtime, "this view's base has changed from {} to {}", self.root_type, root.ty());
        }
        Ok(())
    }
}

/// What a view was when its root last had the value `root_id`.
pub(crate) struct Seen {
    pub root_id: u64,
    pub id: u64,
    /// Kept only if the root is no plain array, since it would stop writes in place.
    pub value: Option<Value>,
}

impl Seen {
    pub fn new(root: &Value, value: &Value) -> Self {
        let is_plain = root.array().is_some() && value.array().is_some();
        Self { root_id: root.id(), id: value.id(), value: (!is_plain).then(|| value.clone()) }
    }
}

impl Tensor {
    /// A root for `value`, which must not be a strided array. [`crate::Session::wrap`] takes any.
    #[inline]
    pub fn root(value: Value) -> Self {
        debug_assert!(value.array().is_none_or(|array| array.geometry().is_contiguous()));
        let (born, state) = (value.id(), Mutex::new(State { value, name: None }));
        Self(Arc::new(Kind::Root(Root { born, state })))
    }

    pub(crate) fn of_view(view: View) -> Self {
        Self(Arc::new(Kind::View(Box::new(view))))
    }

    #[inline]
    pub(crate) fn as_view(&self) -> Option<&View> {
        if let Kind::View(view) = &*self.0 { Some(view) } else { None }
    }

    /// The tensor that owns the elements.
    #[inline]
    pub fn base(&self) -> &Self {
        self.as_view().map_or(self, |view| &view.root)
    }

    #[inline]
    fn base_root(&self) -> &Root {
        match &*self.base().0 {
            Kind::Root(root) => root,
            Kind::View(_) => unreachable!("a view's root is no view"),
        }
    }

    /// The base's value as it is held, unseen by tapes and traces.
    #[inline]
    pub fn peek(&self) -> Value {
        self.base_root().state.lock().value.clone()
    }

    /// Replaces the base's value, unseen by tapes and traces.
    pub fn rebind(&self, value: Value) {
        // Dropping foreign memory can run the host's code, so the lock is released first.
        let old = std::mem::replace(&mut self.base_root().state.lock().value, value);
        drop(old);
    }

    /// Whether the base was made before the runtime gave out `id`.
    pub fn is_older_than(&self, id: u64) -> bool {
        self.base_root().born < id
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Refuses a view whose base has taken the value `base` of another type since.
    pub fn check_base(&self, base: &Value) -> Result<()> {
        self.as_view().map_or(Ok(()), |view| view.check_root(base))
    }

    /// A number that no other living tensor has.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    /// Whether a write to one could show in the other.
    pub fn may_share_elements(&self, other: &Self) -> bool {
        let shared_bytes = |tensor: &Self| {
            let value = tensor.peek();
            let buffer = value.array().filter(|_| value.is_shared())?.buffer();
            Some(buffer.start() as usize..buffer.start() as usize + buffer.bytes())
        };
        let overlaps = |a: std::ops::Range<usize>| {
            shared_bytes(other).is_some_and(|b| a.start < b.end && b.start < a.end)
        };
        self.base().is(other.base()) || shared_bytes(self).is_some_and(overlaps)
    }

    pub fn is_view(&self) -> bool {
        self.as_view().is_some()
    }

    /// The name that marks the base as a parameter.
    pub fn name(&self) -> Option<Arc<str>> {
        self.base_root().state.lock().name.clone()
    }

    pub fn set_name(&self, name: &str) {
        self.base_root().state.lock().name = Some(name.into());
    }

    pub fn ty(&self) -> TensorType {
        match &*self.0 {
            Kind::Root(root) => {
                let state = root.state.lock();
                TensorType::new(state.value.shape(), state.value.dtype())
            }
            Kind::View(view) => TensorType::new(&view.window.shape, view.root_type.dtype),
        }
    }

    pub fn device(&self) -> Device {
        self.base_root().state.lock().value.device()
    }

    /// Where the elements lie among the base's, which count in row-major order.
    pub fn window(&self) -> Geometry {
        let whole = || Geometry::contiguous(&self.ty().shape);
        self.as_view().map_or_else(whole, |view| view.window.clone())
    }
}
