//! Between tensors and values: reading, viewing, and handing elements to the host.

use devices::{Array, Device, Export, Geometry, MAX_RANK, Result, Scalar, ShapeText, bail};
use ops::{Builder, Op, Operator, Typed, Window};

use crate::tensor::{Seen, StandIn, View};
use crate::{Data, Session, Tensor, Value};

impl Session {
    /// The value that `tensor` has now.
    #[inline]
    pub fn read(&self, tensor: &Tensor) -> Result<Value> {
        match tensor.as_view() {
            None => self.read_root(tensor),
            Some(view) => self.read_view(view),
        }
    }

    #[inline]
    fn read_root(&self, root: &Tensor) -> Result<Value> {
        if !self.is_tracing() && self.saved.borrow().is_none() {
            let value = root.peek();
            if !matches!(value.data(), Data::Lazy(_)) {
                return Ok(value);
            }
        }
        self.read_any_root(root)
    }

    #[inline(never)]
    fn read_any_root(&self, root: &Tensor) -> Result<Value> {
        if let Some(substitute) = self.substitute_for(root) {
            return self.read_any_root(&substitute);
        }
        if let Some(tracer) = self.tracer()
            && let Some(value) = tracer.read(self, root)?
        {
            return Ok(value);
        }
        let value = root.peek();
        if !matches!(value.data(), Data::Lazy(_)) {
            return Ok(value);
        }
        let made = value.holding(Data::Array(self.whole(&value)?));
        root.rebind(made.clone());
        Ok(made)
    }

    fn read_view(&self, view: &View) -> Result<Value> {
        let root = self.read_root(&view.root)?;
        view.check_root(&root)?;
        if let Some(value) = self.unchanged_view(view, &root) {
            return Ok(value);
        }
        let window = Window { window: view.window.clone() };
        // Readers after a pause get this value too, and their gradients must reach the base.
        let value =
            self.unpaused(|| self.on_device(root.device(), || self.apply(window, &[&root])))?;
        *view.seen.lock() = Seen::new(&root, &value);
        Ok(value)
    }

    /// The view's last value, unless a write, a trace or a tape has come since.
    fn unchanged_view(&self, view: &View, root: &Value) -> Option<Value> {
        let seen = view.seen.lock();
        let taped_apart = |tape: &crate::Tape| tape.tracks(root.id()) && !tape.tracks(seen.id);
        if seen.root_id != root.id() || self.tapes.borrow().iter().any(taped_apart) {
            return None;
        }
        let trace = self.tracer().map(|tracer| tracer.id());
        if let (Some(array), None) = (root.array(), trace) {
            return Some(Value::of_array(seen.id, within(array, &view.window)));
        }
        let value = seen.value.clone()?;
        let its_trace = if let Data::Traced(slot) = value.data() { Some(slot.trace) } else { None };
        (its_trace == trace).then_some(value)
    }

    /// A tensor of its own for `value`: no write to another tensor shows in it.
    #[inline]
    pub fn wrap(&self, mut value: Value) -> Result<Tensor> {
        // An operator that had nothing to do gives its input, which a later tape may watch alone.
        if value.has_other_owner() && !self.is_recording() && !self.is_observed() {
            value = self.detach(&value);
        }
        self.fit_for_root(value).map(Tensor::root)
    }

    #[inline]
    pub(crate) fn fit_for_root(&self, value: Value) -> Result<Value> {
        match value.array() {
            Some(array) if !array.geometry().is_contiguous() || array.buffer().is_shared() => {
                Ok(value.holding(Data::Array(self.machine().duplicate(array)?)))
            }
            _ => Ok(value),
        }
    }

    /// Applies a view operator. Where strides can express it, the result shares `tensor`'s elements.
    pub fn view(&self, tensor: &Tensor, op: impl Into<Op>) -> Result<Tensor> {
        let op = op.into();
        self.check_stand_in(tensor, &op)?;
        let input = self.read(tensor)?;
        let value = self.apply(op.clone(), &[&input])?;
        // A placed operator may have to copy, and whether it does must not decide what is shared.
        let Some(window) = op.view(&tensor.window()).filter(|_| self.placement().is_none()) else {
            return self.wrap(value);
        };
        let root = self.read_root(tensor.base())?;
        let own = tensor.with_known_window(window, &root, &value);
        let Some(StandIn { real, is_retired, .. }) = tensor.as_stand_in() else { return Ok(own) };
        let Some(window) = op.view(&real.window()) else { return self.wrap(value) };
        let seen = Seen { root_id: real.peek().id(), id: value.id(), value: None };
        Ok(Tensor::stand_in(own, &real.seen_through(window, seen), is_retired.clone()))
    }

    /// Ends the trace if `op` gives a view of the real tensor, but a copy of its stand-in.
    fn check_stand_in(&self, tensor: &Tensor, op: &Op) -> Result<()> {
        match (tensor.stands_for(), self.tracer()) {
            (Some(real), Some(tracer))
                if op.infer(&[&real.ty()]).is_ok()
                    && op.view(&tensor.window()).is_none()
                    && op.view(&real.window()).is_some() =>
            {
                tracer.abandon(self, "reshapes an argument whose axes are out of order in memory")
            }
            _ => Ok(()),
        }
    }

    /// The one element of `tensor`. In a trace, the answer becomes a guard.
    pub fn item(&self, tensor: &Tensor) -> Result<Scalar> {
        let value = self.read(tensor)?;
        if value.ty().count() != 1 {
            let shape = ShapeText(value.shape());
            bail!(Value, "only a tensor of one element is a number, but this has shape {shape}");
        }
        match (self.tracer(), value.data()) {
            (Some(tracer), Data::Traced(_)) => tracer.observe(self, &value),
            _ => Ok(self.on_host(self.whole(&value)?)?.get(0)),
        }
    }

    /// The few elements of `tensor`. In a trace, each becomes a guard.
    pub fn items(&self, tensor: &Tensor, reason: &str) -> Result<Vec<Scalar>> {
        let count = tensor.ty().count();
        // A broadcast view has more elements than it takes memory.
        if count > self.machine().memory_limit() / (2 * size_of::<Scalar>()) {
            bail!(Memory, "there is no room to read the {count} numbers of a tensor one by one");
        }
        if !self.is_tracing() || count > MAX_RANK {
            return Ok(self.fetch(tensor, reason)?.scalars().collect());
        }
        let value = self.read(tensor)?;
        let element = |offset| {
            let window = Geometry { offset, ..Geometry::contiguous(&[]) };
            self.item(&self.wrap(self.apply(Window { window }, &[&value])?)?)
        };
        (0..count).map(element).collect()
    }

    /// The elements on the host, for reading only. `reason` says why, should that end a trace.
    pub fn fetch(&self, tensor: &Tensor, reason: &str) -> Result<Array> {
        self.require_value(tensor, reason)?;
        let root = self.whole(&self.read_root(tensor.base())?)?;
        let root =
            if root.geometry().is_contiguous() { root } else { self.machine().duplicate(&root)? };
        self.on_host(within(&root, &tensor.window()))
    }

    /// The elements on the host, for another library to keep and to change. If they are the
    /// tensor's own memory, writes show both ways for as long as the `Export` lives.
    pub fn export(&self, tensor: &Tensor) -> Result<(Array, Export)> {
        let reason = "hands a tensor's value to Python";
        self.require_value(tensor, reason)?;
        let root = self.read_root(tensor.base())?;
        let array = match root.array() {
            Some(array) if array.device() == Device::Cpu => {
                if root.is_shared() || root.is_exclusive(2) {
                    within(array, &tensor.window())
                } else {
                    let own = self.machine().duplicate(array)?;
                    let holder = self.substitute_for(tensor.base());
                    holder
                        .as_ref()
                        .unwrap_or(tensor)
                        .rebind(root.holding(Data::Array(own.clone())));
                    within(&own, &tensor.window())
                }
            }
            _ => {
                let array = self.fetch(tensor, reason)?;
                let is_own = std::sync::Arc::strong_count(array.buffer()) == 1;
                if is_own { array } else { self.machine().duplicate(&array)? }
            }
        };
        let export = array.buffer().export();
        Ok((array, export))
    }

    /// Ends the trace, if `tensor` has no elements while it goes on.
    fn require_value(&self, tensor: &Tensor, reason: &str) -> Result<()> {
        let Some(tracer) = self.tracer() else { return Ok(()) };
        let is_traced = matches!(self.read_root(tensor.base())?.data(), Data::Traced(_));
        if is_traced { tracer.abandon(self, reason) } else { Ok(()) }
    }

    /// All of `value`, as the user's rank sees it.
    pub fn whole(&self, value: &Value) -> Result<Array> {
        let rank = self.runtime().context().parallel.global_rank;
        value.data().whole(self.machine(), value.ty(), rank)
    }

    fn on_host(&self, array: Array) -> Result<Array> {
        match array.device() {
            Device::Cpu => Ok(array),
            // The wait for the device may be long, however few the elements.
            Device::Cuda => {
                let machine = self.machine();
                self.runtime().run_sized(usize::MAX, || machine.copy_to(&array, Device::Cpu))
            }
            _ => self.machine().copy_to(&array, Device::Cpu),
        }
    }
}

/// The part `window` of a contiguous array.
fn within(root: &Array, window: &Geometry) -> Array {
    root.view(Geometry { offset: root.geometry().offset + window.offset, ..window.clone() })
}
