//! Turns nodes into steps, giving each computed value a memory of its own.

use devices::{Device, Geometry, Kernel, TensorType};
use ops::{Constant, Form, Op, Operator};
use smallvec::{SmallVec, smallvec};

use super::{Action, Memory, Place, Step};
use crate::Graph;
use crate::ir::Node;

pub struct Draft {
    /// Memory `i` is input `i`, for as many as there are inputs.
    pub memories: Vec<Memory>,
    pub steps: Vec<Step>,
    pub outputs: Vec<Place>,
}

pub fn list(graph: &Graph) -> Draft {
    let mut draft = Draft { memories: Vec::new(), steps: Vec::new(), outputs: Vec::new() };
    let mut places = vec![None; graph.types.len()];
    for (position, input) in graph.inputs.iter().enumerate() {
        places[input.id] = Some(draft.place(Memory::Input(position), &graph.types[input.id]));
    }
    let place_of = |places: &[Option<Place>], id: usize| places[id].clone().expect("it is defined");
    for (position, node) in graph.nodes.iter().enumerate() {
        let inputs = node.inputs.iter().map(|&id| place_of(&places, id)).collect();
        let outputs = draft.carry_out(node, position, inputs, &graph.types_of(&node.outputs));
        node.outputs.iter().zip(outputs).for_each(|(&id, place)| places[id] = Some(place));
    }
    draft.outputs = graph.outputs.iter().map(|output| place_of(&places, output.id)).collect();
    draft
}

impl Draft {
    fn place(&mut self, memory: Memory, ty: &TensorType) -> Place {
        self.memories.push(memory);
        let geometry = Geometry::contiguous(&ty.shape);
        Place { memory: self.memories.len() - 1, geometry, dtype: ty.dtype }
    }

    fn carry_out(
        &mut self,
        node: &Node,
        position: usize,
        inputs: SmallVec<[Place; 2]>,
        types: &[&TensorType],
    ) -> SmallVec<[Place; 1]> {
        let action = match (node.op.form(), &node.op) {
            (Form::Kernel(kernel), _) => Action::Launch(kernel),
            (Form::View, _) => return smallvec![self.view(node, position, inputs[0].clone())],
            (_, Op::Constant(Constant(array))) => {
                let place = self.place(Memory::Constant(array.buffer().clone()), types[0]);
                return smallvec![Place { geometry: array.geometry().clone(), ..place }];
            }
            (_, Op::Accumulate(_)) => Action::Accumulate,
            (_, Op::Transfer(_)) => Action::Transfer,
            (_, Op::Communicate(collective)) => Action::Communicate(collective.0.clone()),
            (_, Op::Guard(guard)) => Action::Guard(guard.clone()),
            (_, op) => unreachable!("{} is gone once a graph is lowered", op.name()),
        };
        self.push(action, position, inputs, types, node.device)
    }

    fn view(&mut self, node: &Node, position: usize, mut input: Place) -> Place {
        if node.op.view(&input.geometry).is_none() {
            let (copy, ty) =
                (Action::Launch(Kernel::Copy), TensorType::new(&input.geometry.shape, input.dtype));
            input = self.push(copy, position, smallvec![input], &[&ty], node.device).remove(0);
        }
        let geometry = node.op.view(&input.geometry).expect("a contiguous value has every view");
        Place { geometry, ..input }
    }

    fn push(
        &mut self,
        action: Action,
        node: usize,
        inputs: SmallVec<[Place; 2]>,
        types: &[&TensorType],
        device: Device,
    ) -> SmallVec<[Place; 1]> {
        let fresh =
            |ty: &&TensorType| self.place(Memory::Fresh { bytes: ty.bytes() as u64, device }, ty);
        let outputs: SmallVec<[Place; 1]> = types.iter().map(fresh).collect();
        let sizes = inputs.iter().chain(&outputs).map(|place| place.geometry.count());
        let work = sizes.fold(0, usize::saturating_add);
        self.steps.push(Step { action, inputs, outputs: outputs.clone(), node, work });
        outputs
    }
}
