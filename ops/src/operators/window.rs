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
}

fn check_inside(window: &Geometry, base: &TensorType) -> Result<()> {
    if window.span().end > base.count() {
        bail!(Runtime, "a view no longer fits its base, which has become {base}");
    }
    Ok(())
}
