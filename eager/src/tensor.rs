//! Tensors: what users hold.
//!
//! A root tensor names a value; if that is an array, it is contiguous. A view names a window of a
//! root and holds no memory, so it sees every write, and a write through it reaches the root.
//! A stand-in is one of the two inside a trace, and afterwards the tensor that it stood for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use devices::ranks::Share;
use devices::{Device, Geometry, Result, TensorType, bail};
use ops::Typed;
use parking_lot::Mutex;

use crate::shares::Holding;
use crate::{Data, Value};

/// Clones are the same tensor.
#[derive(Clone)]
pub struct Tensor(Arc<Kind>);

enum Kind {
    Root(Root),
    View(Box<View>),
    StandIn(Box<StandIn>),
}

/// An argument of a traced function, or a view of one. Neither tensor is a stand-in itself.
pub(crate) struct StandIn {
    own: Tensor,
    pub real: Tensor,
    pub is_retired: Arc<AtomicBool>,
}

pub(crate) struct Root {
    /// The id of its first value, which tells whether it is older than a trace.
    born: u64,
    state: Mutex<State>,
}

struct State {
    value: Value,
    name: Option<Arc<str>>,
    /// If the value is this process's share of a larger tensor.
    holding: Option<Box<Holding>>,
}

impl State {
    #[inline]
    fn seen_whole(&self) -> Option<&Holding> {
        self.holding.as_deref().filter(|holding| holding.is_seen_whole())
    }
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
        let (born, state) = (value.id(), Mutex::new(State { value, name: None, holding: None }));
        Self(Arc::new(Kind::Root(Root { born, state })))
    }

    pub(crate) fn of_view(view: View) -> Self {
        Self(Arc::new(Kind::View(Box::new(view))))
    }

    /// A view of the base, whose window counts the base's elements. Nothing is read yet.
    pub fn with_window(&self, window: Geometry) -> Self {
        self.seen_through(window, Seen { root_id: 0, id: 0, value: None })
    }

    /// As [`Self::with_window`], for a view that has `value` while the base has `base_value`.
    pub fn with_known_window(&self, window: Geometry, base_value: &Value, value: &Value) -> Self {
        self.seen_through(window, Seen::new(base_value, value))
    }

    pub(crate) fn seen_through(&self, window: Geometry, seen: Seen) -> Self {
        let root = self.base().clone();
        Self::of_view(View { root_type: root.ty(), root, window, seen: Mutex::new(seen) })
    }

    /// A tensor that is `own` until `is_retired` is set, and `real` from then on.
    pub fn stand_in(own: Self, real: &Self, is_retired: Arc<AtomicBool>) -> Self {
        let real = real.plain().clone();
        Self(Arc::new(Kind::StandIn(Box::new(StandIn { own, real, is_retired }))))
    }

    pub(crate) fn as_stand_in(&self) -> Option<&StandIn> {
        match &*self.0 {
            Kind::StandIn(stand_in) if !stand_in.is_retired.load(Relaxed) => Some(stand_in),
            _ => None,
        }
    }

    /// The tensor that this one stands for, if it is a stand-in.
    pub fn stands_for(&self) -> Option<&Self> {
        self.as_stand_in().map(|stand_in| &stand_in.real)
    }

    /// The root or view that this tensor is now.
    #[inline]
    fn plain(&self) -> &Self {
        match &*self.0 {
            Kind::StandIn(stand_in) if stand_in.is_retired.load(Relaxed) => &stand_in.real,
            Kind::StandIn(stand_in) => &stand_in.own,
            _ => self,
        }
    }

    #[inline]
    pub(crate) fn as_view(&self) -> Option<&View> {
        if let Kind::View(view) = &*self.plain().0 { Some(view) } else { None }
    }

    /// The tensor that owns the elements.
    #[inline]
    pub fn base(&self) -> &Self {
        let plain = self.plain();
        if let Kind::View(view) = &*plain.0 { &view.root } else { plain }
    }

    #[inline]
    fn base_root(&self) -> &Root {
        match &*self.base().0 {
            Kind::Root(root) => root,
            _ => unreachable!("a base is a root"),
        }
    }

    /// The base's value as it is held, unseen by tapes and traces.
    #[inline]
    pub fn peek(&self) -> Value {
        let state = self.base_root().state.lock();
        state.seen_whole().map_or_else(|| state.value.clone(), |it| it.whole(&state.value))
    }

    /// As [`Self::peek`] outside a trace.
    pub(crate) fn peek_own(&self) -> Value {
        self.base_root().state.lock().value.clone()
    }

    /// As [`Self::peek`] inside a trace.
    pub fn peek_whole(&self) -> Value {
        let state = self.base_root().state.lock();
        let apart = state.holding.as_ref().filter(|holding| holding.is_apart);
        apart.map_or_else(|| state.value.clone(), |it| it.whole(&state.value))
    }

    /// The type that a trace sees.
    #[inline]
    pub fn whole_ty(&self) -> TensorType {
        if self.is_view() {
            return self.ty();
        }
        let state = self.base_root().state.lock();
        let ty = state.holding.as_ref().map_or(state.value.ty(), |holding| &holding.share.ty);
        TensorType::new(&ty.shape, ty.dtype)
    }

    /// How the processes of a job hold the base, if a sharded program has laid it out.
    pub fn share(&self) -> Option<Arc<Share>> {
        self.base_root().state.lock().holding.as_ref().map(|holding| holding.share.clone())
    }

    /// As [`Self::share`], unless every process has all of it.
    pub fn share_apart(&self) -> Option<Arc<Share>> {
        let state = self.base_root().state.lock();
        state.holding.as_ref().filter(|it| it.is_apart).map(|holding| holding.share.clone())
    }

    pub(crate) fn hold(&self, value: Value, holding: Option<Holding>) {
        let mut state = self.base_root().state.lock();
        state.holding = holding.map(Box::new);
        let old = std::mem::replace(&mut state.value, value);
        drop(state);
        drop(old);
    }

    /// Replaces the base's value, unseen by tapes and traces. A share stays one while its type does.
    pub fn rebind(&self, mut value: Value) {
        let mut state = self.base_root().state.lock();
        if state.holding.is_some() {
            if matches!(value.data(), Data::Elsewhere(_)) {
                value = state.value.renamed(value.id());
            } else if value.ty() != state.value.ty() {
                state.holding = None;
            }
        }
        // Dropping foreign memory can run the host's code, so the lock is released first.
        let old = std::mem::replace(&mut state.value, value);
        drop(state);
        drop(old);
    }

    /// Makes tapes know the present value by `id`.
    pub fn rename(&self, id: u64) {
        let base = self.peek();
        match self.as_view() {
            Some(view) => *view.seen.lock() = Seen { root_id: base.id(), id, value: None },
            None => self.rebind(base.renamed(id)),
        }
    }

    /// Whether the base was made before the runtime gave out `id`.
    pub fn is_older_than(&self, id: u64) -> bool {
        self.base_root().born < id
    }

    /// Whether the base has had another value than its first.
    pub fn was_written(&self) -> bool {
        self.base_root().born != self.peek_own().id()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.address() == other.address()
    }

    /// Refuses a view whose base has taken the value `base` of another type since.
    pub fn check_base(&self, base: &Value) -> Result<()> {
        self.as_view().map_or(Ok(()), |view| view.check_root(base))
    }

    /// A number that no other living tensor has.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.plain().0) as usize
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
        match self.as_view() {
            None => {
                let state = self.base_root().state.lock();
                let ty = state.seen_whole().map_or(state.value.ty(), |it| &it.share.ty);
                TensorType::new(&ty.shape, ty.dtype)
            }
            Some(view) => TensorType::new(&view.window.shape, view.root_type.dtype),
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
