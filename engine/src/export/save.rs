//! Turns a recording into the graph of a model file.

use std::cell::RefCell;

use devices::{Result, TensorType, bail};
use eager::{Session, Stream, Tensor, Value};
use formats::model::{Declared, Graph, Node, Update};
use ops::{Builder, Form, Op, Operator, Typed, Values};

use super::operators::{BAR, KEY, STOP, attribute, to_node};
use super::{Details, Names};
use crate::recording::{Leaf, Player, Recording};

/// The graph, and the value of each of its tensors.
pub fn describe(
    session: &Session,
    recording: &Recording,
    arguments: &[Tensor],
    details: &Details,
) -> Result<(Graph, Vec<Value>)> {
    let writer = Writer { session, details, draft: RefCell::default() };
    let writes = recording.writes.iter().flat_map(|&(first, last)| [first, last]);
    let wanted: Vec<_> = recording.results.iter().copied().chain(writes).collect();
    let wanted = recording.play(&writer, &wanted)?;
    let Draft { tensors, nodes, .. } = writer.draft.take();
    let number = |x: &Stored| match x.origin {
        Origin::Input(at) => at as u32,
        Origin::Tensor(at) => (arguments.len() + at) as u32,
        Origin::Node(at) => (arguments.len() + tensors.len() + at) as u32,
    };
    let link = |(node, inputs): (Node, Vec<Stored>)| Node {
        inputs: inputs.iter().map(number).collect(),
        ..node
    };
    let (results, writes) = wanted.split_at(recording.results.len());
    let update = |pair: &[Stored]| Update { target: number(&pair[0]), value: number(&pair[1]) };
    let graph = Graph {
        inputs: arguments.iter().map(|x| Declared::of(&x.ty())).collect(),
        tensors: tensors.iter().map(|(declared, _)| declared.clone()).collect(),
        nodes: nodes.into_iter().map(link).collect(),
        results: results.iter().map(number).collect(),
        writes: writes.chunks(2).map(update).collect(),
        signature: details.signature.into(),
        ..Graph::default()
    };
    Ok((graph, tensors.into_iter().map(|(_, value)| value).collect()))
}

struct Writer<'a> {
    session: &'a Session,
    details: &'a Details<'a>,
    draft: RefCell<Draft>,
}

#[derive(Default)]
struct Draft {
    tensors: Vec<(Declared, Value)>,
    nodes: Vec<(Node, Vec<Stored>)>,
    outputs: usize,
    names: Names,
}

#[derive(Clone)]
struct Stored {
    origin: Origin,
    ty: TensorType,
}

/// A value's position among those of its kind.
#[derive(Clone, Copy)]
enum Origin {
    Input(usize),
    Tensor(usize),
    Node(usize),
}

impl Typed for Stored {
    fn ty(&self) -> &TensorType {
        &self.ty
    }
}

impl Writer<'_> {
    fn append(&self, node: Node, inputs: &[&Stored], types: &[TensorType]) -> Values<Stored> {
        let draft = &mut *self.draft.borrow_mut();
        let first = draft.outputs;
        draft.outputs += types.len();
        let node = Node { outputs: types.len() as u32, ..node };
        draft.nodes.push((node, inputs.iter().map(|&x| x.clone()).collect()));
        let output =
            |(at, ty): (_, &TensorType)| Stored { origin: Origin::Node(at), ty: ty.clone() };
        (first..).zip(types).map(output).collect()
    }

    /// A node that gives its first input.
    fn pass_on(&self, name: &str, inputs: &[&Stored]) -> Stored {
        let node = Node { operator: name.into(), ..Node::default() };
        self.append(node, inputs, std::slice::from_ref(&inputs[0].ty)).remove(0)
    }

    fn store(&self, value: Value, tensor: Option<&Tensor>) -> Stored {
        let (draft, ty) = (&mut *self.draft.borrow_mut(), value.ty().clone());
        let mut declared = Declared::of(&ty);
        if let Some((tensor, name)) = tensor.and_then(|tensor| Some((tensor, tensor.name()?))) {
            declared.name = draft.names.unique(&name);
            declared.trainable = !self.details.frozen.iter().any(|frozen| frozen.is(tensor));
        }
        draft.tensors.push((declared, value));
        Stored { origin: Origin::Tensor(draft.tensors.len() - 1), ty }
    }
}

impl Builder for Writer<'_> {
    type Value = Stored;

    fn emit(&self, op: Op, inputs: &[&Stored]) -> Result<Values<Stored>> {
        if let Some(node) = to_node(&op) {
            let types = op.infer(&inputs.iter().map(|x| &x.ty).collect::<Vec<_>>())?;
            return Ok(self.append(node, inputs, &types));
        }
        match (&op, op.form()) {
            (Op::Duplicate(_) | Op::Transfer(_), _) => {
                Ok([inputs[0].clone()].into_iter().collect())
            }
            (_, Form::Composition) => op.expand(self, inputs),
            _ => bail!(Runtime, "a model file cannot hold the operator '{}'", op.name()),
        }
    }
}

impl Player for Writer<'_> {
    fn take(&self, leaf: &Leaf, ty: &TensorType) -> Result<Stored> {
        Ok(match leaf {
            Leaf::Argument(at) => Stored { origin: Origin::Input(*at), ty: ty.clone() },
            Leaf::Tensor(tensor) => self.store(self.session.read(tensor)?, Some(tensor)),
            Leaf::Value(value) if ty.rank() == 0 => {
                self.scalar(self.session.whole(value)?.get(0), ty.dtype)?
            }
            Leaf::Value(value) => self.store(value.clone(), None),
            Leaf::Key(stream) => {
                let mut node = Node { operator: KEY.into(), ..Node::default() };
                if let Stream::Seeded(seed) = stream {
                    node.attributes.push(attribute("seed", &seed.cast_signed()));
                }
                self.append(node, &[], std::slice::from_ref(ty)).remove(0)
            }
        })
    }

    fn stop(&self, x: &Stored) -> Stored {
        self.pass_on(STOP, &[x])
    }

    fn bar(&self, inputs: &[&Stored]) -> Result<Stored> {
        Ok(self.pass_on(BAR, inputs))
    }
}
