//! Finds the checks of indices inside operators. They are the only way in which elements, and not
//! types, can make an operator fail.

use std::cell::Cell;

use devices::{Device, Result, TensorType};
use eager::{Session, Value, execute};
use ops::{Builder, Form, Op, Operator, Typed, Values};

/// Whether `op` refuses some indices.
pub fn has_check(op: &Op, types: &[&TensorType]) -> bool {
    if !matches!(op.form(), Form::Composition) || !types.iter().any(|ty| ty.dtype.is_integer()) {
        return matches!(op, Op::WrapIndices(_));
    }
    let rehearsal = Rehearsal { stage: None, has_check: Cell::new(false) };
    let parts: Vec<_> = types.iter().map(|&ty| Part { ty: ty.clone(), value: None }).collect();
    rehearsal.emit(op.clone(), &parts.iter().collect::<Vec<_>>()).is_ok()
        && rehearsal.has_check.get()
}

/// Runs the checks of `op`, as far as they depend only on the inputs that have values.
pub fn run_checks(session: &Session, op: &Op, inputs: &[Part], device: Device) -> Result<()> {
    let rehearsal = Rehearsal { stage: Some((session, device)), has_check: Cell::new(false) };
    rehearsal.emit(op.clone(), &inputs.iter().collect::<Vec<_>>()).map(drop)
}

#[derive(Clone)]
pub struct Part {
    pub ty: TensorType,
    pub value: Option<Value>,
}

impl Typed for Part {
    fn ty(&self) -> &TensorType {
        &self.ty
    }
}

/// Spells an operator out, and computes only indices that are not checked yet.
struct Rehearsal<'a> {
    stage: Option<(&'a Session, Device)>,
    has_check: Cell<bool>,
}

impl Builder for Rehearsal<'_> {
    type Value = Part;

    fn emit(&self, op: Op, inputs: &[&Part]) -> Result<Values<Part>> {
        if matches!(op.form(), Form::Composition) {
            return op.expand(self, inputs);
        }
        let types = op.infer(&inputs.iter().map(|part| &part.ty).collect::<Vec<_>>())?;
        let values: Option<Vec<&Value>> = inputs.iter().map(|part| part.value.as_ref()).collect();
        let is_check = matches!(op, Op::WrapIndices(_));
        self.has_check.set(self.has_check.get() || is_check);
        let mut parts: Values<Part> =
            types.iter().map(|ty| Part { ty: ty.clone(), value: None }).collect();
        if let (Some((session, device)), Some(values)) = (self.stage, values)
            && types.iter().all(|ty| !ty.dtype.is_float())
        {
            let ranks = session.runtime().context().parallel.device_num;
            let results = execute(session.machine(), &op, &values, &types, device, ranks)?;
            for (part, data) in parts.iter_mut().zip(results).filter(|_| !is_check) {
                part.value = Some(Value::new(0, part.ty.clone(), device, data));
            }
        }
        Ok(parts)
    }
}
