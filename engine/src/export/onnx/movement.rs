//! The ONNX forms of what makes, picks and moves elements.

use devices::{Binary, DType, Distribution, Geometry, Kernel, Result, Scalar, Shape, TensorType};
use formats::onnx::Attribute;
use ops::{Builder, Gather, Op, Range, Span, Typed};

use super::{Onnx, Wire, no_form};

impl Onnx<'_> {
    pub(super) fn view_form(&self, op: &Op, x: &Wire, ty: &TensorType) -> Result<Wire> {
        let shape = || self.sizes(ty.shape.iter().copied());
        Ok(match op {
            Op::Reshape(_) => {
                let keeps_zeros = Attribute::int("allowzero", ty.shape.contains(&0).into());
                self.node_with("Reshape", &[x, &shape()], vec![keeps_zeros], ty)
            }
            Op::BroadcastTo(_) => self.node("Expand", &[x, &shape()], ty),
            Op::Transpose(_) | Op::Slice(_) if ty.rank() == 0 => x.clone(),
            Op::Transpose(op) => {
                let order = Attribute::ints("perm", op.order.iter().copied());
                self.node_with("Transpose", &[x], vec![order], ty)
            }
            Op::Slice(op) => {
                let each = |of: fn(&Span) -> i64| self.ints(op.spans.iter().map(of));
                // A negative end would count from the end of the axis.
                let ends =
                    each(|span| match span.start as i64 + span.count as i64 * span.step as i64 {
                        ..0 => i64::MIN,
                        end => end,
                    });
                let (starts, steps) =
                    (each(|span| span.start as i64), each(|span| span.step as i64));
                self.node("Slice", &[x, &starts, &ends, &self.sizes(0..ty.rank()), &steps], ty)
            }
            Op::Window(op) => {
                self.apply(Gather { axis: 0 }, &[&self.flat(x)?, &self.positions(&op.window)?])?
            }
            _ => return Err(no_form(op)),
        })
    }

    pub(super) fn movement_form(
        &self,
        kernel: &Kernel,
        inputs: &[&Wire],
        ty: &TensorType,
    ) -> Result<Option<Wire>> {
        let along = |axis: &usize| vec![Attribute::int("axis", *axis)];
        Ok(Some(match kernel {
            Kernel::Fill(value) => self.broadcast(&self.scalar(*value, ty.dtype)?, &ty.shape)?,
            Kernel::Range { start, step } => self.range(*start, *step, ty)?,
            Kernel::Random { distribution, .. } => return Ok(self.draw(*distribution, ty)),
            Kernel::Concat { axis } => self.node_with("Concat", inputs, along(axis), ty),
            Kernel::Gather { axis } => self.node_with("Gather", inputs, along(axis), ty),
            Kernel::WrapIndices { size, negatives } => {
                let indices = self.cast(inputs[0], DType::Int64)?;
                if !negatives {
                    return Ok(Some(indices));
                }
                let from_end = self.with(Binary::Add, &indices, *size as f64)?;
                self.select(&self.with(Binary::Less, &indices, 0.0)?, &from_end, &indices)?
            }
            Kernel::Scatter { axis, combine } => {
                let reduction = match combine {
                    None => "none",
                    Some(Binary::Add) => "add",
                    Some(Binary::Maximum) => "max",
                    Some(Binary::Minimum) => "min",
                    _ => return Ok(None),
                };
                self.scatter(*axis, reduction, [inputs[0], inputs[1], inputs[2]])?
            }
            Kernel::WriteWindow(window) => {
                let (flat, new) =
                    (self.flat(inputs[0])?, self.broadcast(inputs[1], &window.shape)?);
                let written = self.scatter(0, "none", [&flat, &self.positions(window)?, &new])?;
                self.reshape(&written, &ty.shape)?
            }
            _ => return Ok(None),
        }))
    }

    fn flat(&self, x: &Wire) -> Result<Wire> {
        self.reshape(x, &[x.ty.count()])
    }

    /// Where each element of `window` lies in its base.
    fn positions(&self, window: &Geometry) -> Result<Wire> {
        let mut positions = self.scalar((window.offset as i64).into(), DType::Int64)?;
        for (axis, (&size, &stride)) in window.shape.iter().zip(&window.strides).enumerate() {
            let steps = Range { step: (stride as i64).into(), ..Range::indices(size) };
            let mut shape = Shape::from_elem(1, window.shape.len() - axis);
            shape[0] = size;
            positions = self.add(&positions, &self.reshape(&self.apply(steps, &[])?, &shape)?)?;
        }
        Ok(positions)
    }

    /// Counts in integers, since a range of floats could come out one element longer.
    fn range(&self, start: Scalar, step: Scalar, ty: &TensorType) -> Result<Wire> {
        let int = |int: usize| self.scalar((int as i64).into(), DType::Int64);
        let bounds = [&int(0)?, &int(ty.count())?, &int(1)?];
        let counted = self.node("Range", &bounds, &TensorType::new(&ty.shape, DType::Int64));
        let has_float = [start, step].iter().any(|number| matches!(number, Scalar::Float(_)));
        let wide = if has_float { DType::Float64 } else { DType::Int64 };
        let scaled = self.mul(&self.cast(&counted, wide)?, &self.scalar(step, wide)?)?;
        self.cast(&self.add(&scaled, &self.scalar(start, wide)?)?, ty.dtype)
    }

    fn draw(&self, distribution: Distribution, ty: &TensorType) -> Option<Wire> {
        let (name, numbers) = match distribution {
            Distribution::Uniform { low, high } => {
                ("RandomUniform", [("low", low), ("high", high)])
            }
            Distribution::Normal { mean, sigma } => {
                ("RandomNormal", [("mean", mean), ("scale", sigma)])
            }
            _ => return None,
        };
        let mut attributes = Vec::from(numbers.map(|(name, real)| Attribute::float(name, real.0)));
        attributes.push(Attribute::dtype("dtype", ty.dtype));
        attributes.push(Attribute::ints("shape", ty.shape.iter().copied()));
        Some(self.node_with(name, &[], attributes, ty))
    }

    /// ONNX scatters whole rows only along axis 0, so `axis` goes there and back.
    fn scatter(&self, axis: usize, reduction: &str, inputs: [&Wire; 3]) -> Result<Wire> {
        let [base, indices, updates] = inputs;
        let (count, mut listed) = (indices.ty.count(), Shape::from_slice(base.shape()));
        listed[axis] = count;
        let others = (0..base.rank()).filter(|&other| other != axis);
        let forth = ops::Transpose { order: [axis].into_iter().chain(others).collect() };
        let rows = self.transpose(base, &forth.order)?;
        let updates = self.transpose(&self.reshape(updates, &listed)?, &forth.order)?;
        let inputs = [&rows, &self.reshape(indices, &[count, 1])?, &updates];
        let attributes = vec![Attribute::text("reduction", reduction)];
        let written = self.node_with("ScatterND", &inputs, attributes, &rows.ty);
        self.transpose(&written, &forth.inverse().order)
    }
}
