//! Matrix products and biases.

use devices::error;

use super::prelude::*;

/// Multiplies the last two axes; the leading ones broadcast. A third input is a bias for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatMul {
    pub transpose_a: bool,
    pub transpose_b: bool,
}

/// The leading items, then the last two as the product sees them.
fn split<T: Copy>(items: &[T], transposed: bool) -> (&[T], T, T) {
    let (batch, last) = items.split_at(items.len() - 2);
    (batch, last[usize::from(transposed)], last[usize::from(!transposed)])
}

impl Operator for MatMul {
    fn name(&self) -> &'static str {
        "MatMul"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (a, b) = (ShapeText(&inputs[0].shape), ShapeText(&inputs[1].shape));
        if a.0.len() < 2 || b.0.len() < 2 {
            bail!(Value, "both inputs need two axes, but their shapes are {a} and {b}");
        }
        let dtype = common_dtype(inputs)?;
        let (batch_a, m, columns) = split(a.0, self.transpose_a);
        let (batch_b, rows, n) = split(b.0, self.transpose_b);
        if columns != rows {
            let mut error =
                error!(Value, "shapes {a} and {b} do not fit: {columns} columns meet {rows} rows");
            if columns == n {
                error = error.with_help("they would fit with the second input transposed");
            }
            return Err(error);
        }
        let mut shape = broadcast(batch_a, batch_b)
            .map_err(|_| error!(Value, "the leading axes of {a} and {b} do not broadcast"))?;
        shape.extend([m, n]);
        one(shape, dtype)
    }

    fn form(&self) -> Form {
        Form::Kernel(Kernel::MatMul {
            transpose_a: self.transpose_a,
            transpose_b: self.transpose_b,
        })
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::INPUTS)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        let (x, y, dz) = (&g.inputs[0], &g.inputs[1], g.seed());
        let (ta, tb) = (self.transpose_a, self.transpose_b);
        let product = |left, transpose_a, right, transpose_b| {
            b.apply(Self { transpose_a, transpose_b }, &[left, right])
        };
        g.each(|input| {
            let spread = match input {
                0 if ta => product(y, tb, dz, true)?,
                0 => product(dz, false, y, !tb)?,
                1 if tb => product(dz, true, x, ta)?,
                1 => product(x, !ta, dz, false)?,
                _ => dz.clone(),
            };
            b.sum_to(&spread, g.inputs[input].shape()).map(Some)
        })
    }

    fn factors(&self, inputs: &[&TensorType], outputs: &[&TensorType]) -> Option<Factors> {
        let (batch, ..) = split(&outputs[0].shape, false);
        let [m, k, n] = [0, 1, 2].map(|factor| Some(batch.len() + factor));
        let operand = |ty: &TensorType, transposed: bool, rows, columns| {
            let mut dims = Factors::broadcast(split(&ty.shape, false).0, batch);
            dims.extend(if transposed { [columns, rows] } else { [rows, columns] });
            dims
        };
        // Every rank that shared `k` would add the bias.
        let k = k.filter(|_| inputs.len() == 2);
        let (a, b) = (inputs[0], inputs[1]);
        let mut dims = vec![operand(a, self.transpose_a, m, k), operand(b, self.transpose_b, k, n)];
        dims.extend(inputs.get(2).map(|_| vec![n]));
        let factors = Factors::new(dims, vec![operand(outputs[0], false, m, n)]);
        Some(Factors { batch: factors.outputs[0][0], ..factors })
    }
}

/// Adds one number to each channel, which is axis 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BiasAdd;

impl Operator for BiasAdd {
    fn name(&self) -> &'static str {
        "BiasAdd"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        let (x, bias) = (ShapeText(&inputs[0].shape), ShapeText(&inputs[1].shape));
        if x.0.get(1..2) != Some(bias.0) {
            bail!(Value, "a bias of shape {bias} does not match axis 1 of shape {x}");
        }
        common_dtype(inputs)?;
        like(inputs[0])
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let mut shape = Shape::from_elem(1, inputs[0].rank() - 1);
        shape[0] = inputs[1].shape()[0];
        Ok(smallvec![b.add(inputs[0], &b.reshape(inputs[1], &shape)?)?])
    }

    fn reads(&self) -> Option<Reads> {
        Some(Reads::TYPES)
    }

    fn gradient<B: Builder>(&self, b: &B, g: &Backward<B::Value>) -> Result<Gradients<B::Value>> {
        g.each(|input| match input {
            0 => Ok(Some(g.seed().clone())),
            _ => b.apply(BiasAddGrad, &[g.seed()]).map(Some),
        })
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        let dims = Factors::in_order(inputs[0].rank());
        Some(Factors::new(vec![dims.clone(), vec![Some(1)]], vec![dims]))
    }
}

/// Sums over every axis but the channels.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BiasAddGrad;

impl Operator for BiasAddGrad {
    fn name(&self) -> &'static str {
        "BiasAddGrad"
    }

    fn infer(&self, inputs: &[&TensorType]) -> Result<Types> {
        check_axis(1, inputs[0])?;
        one(smallvec![inputs[0].shape[1]], inputs[0].dtype)
    }

    fn expand<B: Builder>(&self, b: &B, inputs: &[&B::Value]) -> Result<Values<B::Value>> {
        let others = (0..inputs[0].rank()).filter(|&axis| axis != 1).collect();
        Ok(smallvec![b.sum(inputs[0], others, false)?])
    }

    fn factors(&self, inputs: &[&TensorType], _: &[&TensorType]) -> Option<Factors> {
        Some(Factors::new(vec![Factors::in_order(inputs[0].rank())], vec![vec![Some(1)]]))
    }
}
