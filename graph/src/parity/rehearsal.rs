//! Really runs a program, and then takes it all back.

use devices::{Array, Result, error};
use eager::{Data, RandomState, Session, Tensor, Value};
use ops::Typed;

use super::Call;
use crate::Graph;
use crate::bind::join_batches;
use crate::ir::{Input, Role};
use crate::program::Feed;

/// Gives the tensors their values back when it is dropped, and the random streams their places.
/// Since it holds those values, no kernel overwrites them.
pub struct Untouched<'a> {
    session: &'a Session,
    roots: Vec<(Tensor, Value)>,
    random: RandomState,
}

impl<'a> Untouched<'a> {
    pub fn keep(session: &'a Session, calls: &[Call]) -> Result<Self> {
        let roots = calls.iter().flat_map(|call| call.tensors()).map(Tensor::base);
        let roots = roots.map(|root| (root.clone(), root.peek())).collect();
        let kept = Self { session, roots, random: session.runtime().random().clone() };
        // A write to memory that NumPy shares could not be hidden from it.
        for (root, value) in kept.roots.iter().filter(|(_, value)| value.is_shared()) {
            let copy = session.machine().duplicate(&session.whole(value)?)?;
            root.rebind(value.holding(Data::Array(copy)));
        }
        Ok(kept)
    }
}

impl Drop for Untouched<'_> {
    fn drop(&mut self) {
        self.roots.drain(..).for_each(|(root, value)| root.rebind(value));
        *self.session.runtime().random() = self.random.clone();
    }
}

pub struct Rehearsal {
    pub results: Vec<Value>,
    /// Every input, with the value that the run left it.
    inputs: Vec<(Tensor, Value)>,
}

impl Rehearsal {
    pub fn of(session: &Session, call: Call) -> Result<Self> {
        let results = call.program.run(session, call.arguments)?;
        let results = results
            .map_err(|_| error!(Runtime, "the ranks take another branch than one device"))?;
        let left = |tensor: &Tensor| Ok((tensor.clone(), session.read(tensor)?));
        Ok(Self {
            results: results.iter().map(|result| session.read(result)).collect::<Result<_>>()?,
            inputs: call.tensors().map(left).collect::<Result<_>>()?,
        })
    }

    pub fn value_of(&self, tensor: &Tensor) -> Option<&Value> {
        self.inputs.iter().find(|(input, _)| input.is(tensor)).map(|(_, value)| value)
    }
}

impl<'a> Call<'a> {
    fn tensors(self) -> impl Iterator<Item = &'a Tensor> {
        (0..self.program.feeds.len()).filter_map(move |at| self.program.tensor(at, self.arguments))
    }

    fn value(self, session: &Session, at: usize, input: &Input) -> Result<Value> {
        if let Feed::RandomKey(stream, skipped) = &self.program.feeds[at] {
            let key = session.runtime().random().peek(*stream, *skipped);
            return Ok(session.value(RandomState::operand(session.machine(), key, input.device)?));
        }
        let tensor = self.program.tensor(at, self.arguments).expect("the other feeds are tensors");
        // Reading would draw a lazy parameter whole, and the real run should find it as it is.
        if tensor.is_view() { session.read(tensor) } else { Ok(tensor.peek()) }
    }
}

/// Each input as one array. `graph` says how the ranks' batches make up a whole.
pub fn whole_inputs(session: &Session, call: Call, graph: &Graph) -> Result<Vec<Array>> {
    let whole = |(at, input): (usize, &Input)| {
        let mut value = call.value(session, at, input)?;
        if let (Role::Batch, Some(layout)) = (input.role, &input.layout) {
            value = join_batches(session.machine(), &value, layout.clone())?;
        }
        let array = value.data().whole(session.machine(), value.ty(), 0)?;
        session.machine().copy_to(&array, input.device)
    };
    graph.inputs.iter().enumerate().map(whole).collect()
}

/// Each input as the ranks of a data-parallel run have it.
pub fn per_rank_inputs(session: &Session, call: Call) -> Result<Vec<Data>> {
    let ranks = 0..call.program.context().parallel.device_num;
    let own = |(at, input): (usize, &Input)| {
        let (machine, value) = (session.machine(), call.value(session, at, input)?);
        let array =
            |rank| machine.mirror(&value.data().whole(machine, value.ty(), rank)?, input.device);
        Ok(Data::PerRank(ranks.clone().map(array).collect::<Result<_>>()?))
    };
    call.program.traced.inputs.iter().enumerate().map(own).collect()
}
