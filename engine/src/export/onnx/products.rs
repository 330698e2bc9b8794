//! The ONNX forms of products, and of what runs along axes.

use devices::{Axes, Binary, DType, Kernel, Reduction, Result, Shape, TensorType};
use formats::onnx::Attribute;
use ops::{Builder, LayerNorm, Operator, Typed, Values};

use super::{Onnx, Wire};

impl Onnx<'_> {
    pub(super) fn product_form(
        &self,
        kernel: &Kernel,
        inputs: &[&Wire],
        ty: &TensorType,
    ) -> Result<Option<Wire>> {
        let Some(&x) = inputs.first() else { return Ok(None) };
        let along = |axis| Attribute::int("axis", axis);
        let keeps = || Attribute::int("keepdims", usize::from(ty.rank() == x.rank()));
        let reduce = |name, axes: Axes| match axes.is_empty() {
            true => x.clone(),
            false => self.node_with(name, &[x, &self.sizes(axes.iter())], vec![keeps()], ty),
        };
        Ok(Some(match *kernel {
            Kernel::MatMul { transpose_a, transpose_b } if inputs.len() == 2 => {
                self.product([x, inputs[1]], [transpose_a, transpose_b], ty)?
            }
            Kernel::Reduce { reduction, axes } => match reduction {
                Reduction::Sum => reduce("ReduceSum", axes),
                Reduction::Prod => reduce("ReduceProd", axes),
                Reduction::Max => reduce("ReduceMax", axes),
                Reduction::Min => reduce("ReduceMin", axes),
            },
            Kernel::Mean { axes, divisor } => {
                let count: usize = axes.iter().map(|axis| x.shape()[axis]).product();
                match ty.dtype.is_float() && divisor == count && count > 0 {
                    true => reduce("ReduceMean", axes),
                    false => self.with(Binary::Div, &reduce("ReduceSum", axes), divisor as f64)?,
                }
            }
            Kernel::ArgExtreme { largest, axis } => {
                let name = if largest { "ArgMax" } else { "ArgMin" };
                self.node_with(name, inputs, vec![along(axis), keeps()], ty)
            }
            Kernel::CumSum { axis } => {
                self.node("CumSum", &[x, &self.scalar((axis as i64).into(), DType::Int64)?], ty)
            }
            Kernel::Softmax { axis, log } => {
                let name = if log { "LogSoftmax" } else { "Softmax" };
                self.node_with(name, inputs, vec![along(axis)], ty)
            }
            Kernel::Order { axis, descending } => {
                let attributes = vec![along(axis), Attribute::int("largest", descending.into())];
                let count = self.sizes([ty.shape[axis]]);
                let types = [&TensorType::new(&ty.shape, x.dtype()), ty];
                let [_, indices] = self.node_with_outputs("TopK", &[x, &count], attributes, types);
                indices
            }
            _ => return Ok(None),
        }))
    }

    fn product(&self, inputs: [&Wire; 2], transposed: [bool; 2], ty: &TensorType) -> Result<Wire> {
        if ty.rank() == 2 && ty.dtype.is_float() {
            let flag = |at: usize| Attribute::int(["transA", "transB"][at], transposed[at].into());
            return Ok(self.node_with("Gemm", &inputs, vec![flag(0), flag(1)], ty));
        }
        let operand = |at: usize| {
            let (x, mut order) = (inputs[at], (0..inputs[at].rank()).collect::<Shape>());
            if transposed[at] {
                order.swap(x.rank() - 2, x.rank() - 1);
            }
            self.transpose(x, &order)
        };
        Ok(self.node("MatMul", &[&operand(0)?, &operand(1)?], ty))
    }

    /// The parts give the mean and the variance, and are left out of the file if nothing reads those.
    pub(super) fn layer_norm(&self, op: &LayerNorm, inputs: &[&Wire]) -> Result<Values<Wire>> {
        let (x, mut outputs) = (inputs[0], op.expand(self, inputs)?);
        let fits = |weight: &&Wire| weight.ty == TensorType::new(&x.shape()[op.axis..], x.dtype());
        if inputs[1..].iter().all(fits) {
            let attributes =
                vec![Attribute::int("axis", op.axis), Attribute::float("epsilon", op.epsilon.0)];
            outputs[0] = self.node_with("LayerNormalization", inputs, attributes, &x.ty);
        }
        Ok(outputs)
    }
}
