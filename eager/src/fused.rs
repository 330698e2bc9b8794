//! Runs a large composition as a few fused kernels, and not as one kernel for each of its parts.

use std::cell::RefCell;

use devices::{Array, Device, Machine, Result, TensorType};
use ops::fusion::{Part, Piece, fuse};
use ops::{Builder, Form, Op, Operator, Typed, Values};
use smallvec::SmallVec;

use crate::execute_on_arrays;

/// From this many elements on, fusing saves more time than it takes.
pub const LEAST_ELEMENTS: usize = 1 << 15;

type Ids = SmallVec<[usize; 3]>;

pub fn compose(
    machine: &Machine,
    op: &Op,
    inputs: &[&Array],
    device: Device,
) -> Result<SmallVec<[Array; 1]>> {
    let recorder = Recorder::default();
    let given: Vec<Symbol> = inputs.iter().map(|x| recorder.define(x.ty())).collect();
    let results = op.expand(&recorder, &given.iter().collect::<Vec<_>>())?;
    let results: Ids = results.iter().map(|y| y.id).collect();
    let (calls, types) = (recorder.calls.into_inner(), recorder.types.into_inner());
    let parts: Vec<Part> =
        calls.iter().map(|(op, inputs, outputs)| Part { op, inputs, outputs, device }).collect();
    let call = |piece| match piece {
        Piece::Part(position) => calls[position].clone(),
        Piece::Fused(fusion) => (fusion.op.into(), fusion.inputs, fusion.outputs),
    };
    let calls: Vec<_> = fuse(&parts, &types, &results).into_iter().map(call).collect();
    let mut uses_left = vec![0; types.len()];
    calls.iter().flat_map(|call| &call.1).chain(&results).for_each(|&id| uses_left[id] += 1);
    let mut arrays: Vec<Option<Array>> = inputs.iter().map(|&x| Some(x.clone())).collect();
    arrays.resize(types.len(), None);
    let mut take = |arrays: &mut [Option<Array>], id: usize| {
        uses_left[id] -= 1;
        let array = if uses_left[id] == 0 { arrays[id].take() } else { arrays[id].clone() };
        array.expect("a value is kept until its last use")
    };
    for (op, inputs, outputs) in calls {
        let inputs: Vec<Array> = inputs.iter().map(|&id| take(&mut arrays, id)).collect();
        let types: Vec<_> = outputs.iter().map(|&id| types[id].clone()).collect();
        let made = execute_on_arrays(machine, &op, &Vec::from_iter(&inputs), &types, device)?;
        outputs.iter().zip(made).for_each(|(&id, array)| arrays[id] = Some(array));
    }
    Ok(results.iter().map(|&id| take(&mut arrays, id)).collect())
}

/// Lists the parts of a composition, and runs none.
#[derive(Default)]
struct Recorder {
    types: RefCell<Vec<TensorType>>,
    calls: RefCell<Vec<(Op, Ids, Ids)>>,
}

#[derive(Clone)]
struct Symbol {
    id: usize,
    ty: TensorType,
}

impl Typed for Symbol {
    fn ty(&self) -> &TensorType {
        &self.ty
    }
}

impl Recorder {
    fn define(&self, ty: TensorType) -> Symbol {
        let mut types = self.types.borrow_mut();
        types.push(ty.clone());
        Symbol { id: types.len() - 1, ty }
    }
}

impl Builder for Recorder {
    type Value = Symbol;

    fn emit(&self, op: Op, inputs: &[&Symbol]) -> Result<Values<Symbol>> {
        let types = op.infer(&inputs.iter().map(|x| &x.ty).collect::<SmallVec<[_; 3]>>())?;
        types.iter().try_for_each(TensorType::check_size)?;
        if matches!(op.form(), Form::Composition) {
            return op.expand(self, inputs);
        }
        let outputs: Values<Symbol> = types.into_iter().map(|ty| self.define(ty)).collect();
        let ids = (inputs.iter().map(|x| x.id).collect(), outputs.iter().map(|y| y.id).collect());
        self.calls.borrow_mut().push((op, ids.0, ids.1));
        Ok(outputs)
    }
}
