//! Reading and writing any strided view of a tensor, as pure operators.
//!
//! These turn a write through a view into a new value of its base, and bring other views up to
//! date. A window's positions count the base's elements in row-major order.

use super::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub window: Geometry,
}

impl Operator for Window {
    fn name(&self) -> &'static str {
        "AsStrided"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_inside(&self.window, inputs[0])?;
        one(self.window.shape.clone(), inputs[0].dtype)
    }

    fn form(&self) -> Form {
        Form::View
    }

    fn view(&self, input: &Geometry) -> Option<Geometry> {
        let offset = input.offset + self.window.offset;
        input.is_contiguous().then(|| Geometry { offset, ..self.window.clone() })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let mut window = self.window.clone();
        for (size, _) in window.shape.iter_mut().zip(&window.strides).filter(|(_, s)| **s == 0) {
            *size = 1.min(*size);
        }
        let (zeros, dy) = (b.full(0, g.inputs[0].ty())?, b.sum_to(g.seed(), &window.shape)?);
        g.only(0, || b.apply(WriteWindow { window: window.clone() }, &[&zeros, &dy]))
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let [base, window] = window_factors(&self.window, &inputs[0].shape);
        Some(Factors::new(vec![base], vec![window]).following())
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        b.emit(Self { window: own_window(&self.window, share) }.into(), inputs).map(Some)
    }
}

/// The first input, with the second broadcast into `window`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WriteWindow {
    pub window: Geometry,
}

impl Operator for WriteWindow {
    fn name(&self) -> &'static str {
        "CopyWithSlice"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_inside(&self.window, inputs[0])?;
        if self.window.count() > 0 && self.window.repeats_elements() {
            bail!(Runtime, "a broadcast view cannot be written, as its elements share memory");
        }
        check_broadcasts_to(&inputs[1].shape, &self.window.shape)?;
        common_dtype(inputs)?;
        like(inputs[0])
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::WriteWindow(self.window.clone()))
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let dy = g.seed();
        g.each(|input| {
            if input == 0 {
                return b.apply(self.clone(), &[dy, &b.number(0.0, dy)?]).map(Some);
            }
            let inside = b.apply(Window { window: self.window.clone() }, &[dy])?;
            b.sum_to(&inside, g.inputs[1].shape()).map(Some)
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let [base, window] = window_factors(&self.window, &inputs[0].shape);
        let new = Factors::broadcast(&inputs[1].shape, &self.window.shape);
        let new = new.into_iter().map(|axis| window[axis?]).collect();
        Some(Factors::new(vec![base.clone(), new], vec![base]))
    }

    fn on_slices<B: Builder>(&self, b: &B, share: &Share, inputs: &[&B::Value]) -> OnSlices<B> {
        b.emit(Self { window: own_window(&self.window, share) }.into(), inputs).map(Some)
    }
}

/// The axis of the window that runs along the whole of `dim` of its base, if no other moves on it.
fn axis_along(window: &Geometry, base: &[usize], dim: usize) -> Option<usize> {
    let step = base[dim + 1..].iter().product::<usize>() as isize;
    let period = step * base[dim] as isize;
    let axes = || window.shape.iter().zip(&window.strides).enumerate();
    let is_along = |(size, stride): (&usize, &isize)| (*size, *stride) == (base[dim], step);
    let (along, _) =
        axes().find(|&(_, axis)| is_along(axis)).filter(|_| base[dim] > 1 && window.count() > 0)?;
    // The others, but for those that skip whole periods, must stay within one step.
    let mut ends = [window.offset as isize % period; 2];
    for (_, (&size, &stride)) in
        axes().filter(|&(at, (_, stride))| at != along && stride % period != 0)
    {
        ends[usize::from(stride > 0)] += (size as isize - 1) * stride;
    }
    (ends[0] >= 0 && ends[1] < step).then_some(along)
}

/// The factors of the base and of the window. They are numbered as the base's dimensions.
fn window_factors(window: &Geometry, base: &[usize]) -> [Dims; 2] {
    let mut dims = [vec![None; base.len()], vec![None; window.shape.len()]];
    for dim in 0..base.len() {
        if let Some(axis) = axis_along(window, base, dim) {
            (dims[0][dim], dims[1][axis]) = (Some(dim), Some(dim));
        }
    }
    dims
}

/// The window within a rank's slice of the base, which is the first input.
fn own_window(window: &Geometry, share: &Share) -> Geometry {
    let (mut own, mut base) = (window.clone(), share.inputs[0].shape.clone());
    for (dim, cut) in share.cuts.iter().enumerate().filter(|(_, cut)| !cut.is_whole()) {
        let along = axis_along(&own, &base, dim).expect("only such a dimension has a factor");
        let (period, count) = (base[dim..].iter().product::<usize>(), cut.count());
        for stride in own.strides.iter_mut().filter(|stride| **stride % period as isize == 0) {
            *stride /= count as isize;
        }
        own.offset = own.offset / period * (period / count) + own.offset % period;
        own.shape[along] /= count;
        base[dim] /= count;
    }
    own
}

fn check_inside(window: &Geometry, base: &TensorType) -> Result<()> {
    if window.span().end > base.count() {
        bail!(Runtime, "a view no longer fits its base, which has become {base}");
    }
    Ok(())
}
