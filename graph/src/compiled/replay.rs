//! A program, with all that makes running it the same as calling its function.

use std::borrow::Cow;
use std::sync::Arc;

use devices::{Geometry, Result, Scalar, Source, error};
use eager::{Context, Session, Tensor};
use ops::{Guard, Op};

use super::Sharing;
use super::gradient::Gradient;
use crate::ir::Node;
use crate::micro::{self, Levels};
use crate::program::Feed;
use crate::trace::Finished;
use crate::{Graph, Program};

/// The guard that turned a run down, which has then changed nothing.
#[derive(Clone, Copy)]
pub struct Miss {
    /// How many guards passed before it.
    pub number: usize,
    pub found: Scalar,
}

impl Miss {
    #[inline]
    pub fn of(guard: &Guard, found: Scalar) -> Option<Self> {
        // The bits of a NaN depend on the instructions that made it, and mean nothing to Python.
        let are_nan = found.to_f64().is_nan() && guard.expected.to_f64().is_nan();
        (found != guard.expected && !are_nan).then_some(Self { number: guard.number, found })
    }
}

/// Where one of the function's results is found. A window makes it a view of that tensor's base.
pub enum Outlet {
    Output(usize, Option<Geometry>),
    /// The window's offset counts from the argument's own, and wraps.
    Argument(usize, Option<Geometry>),
    Captured(Tensor, Option<Geometry>),
}

pub struct Replay {
    pub program: Arc<Program>,
    /// Where Python asked for each guard's value.
    pub guards: Vec<Option<Source>>,
    pub has_checks: bool,
    bases: Vec<usize>,
    /// `None` if the results are the program's outputs.
    outlets: Option<Vec<Outlet>>,
    views: Vec<(usize, usize)>,
    sharing: Sharing,
    gradient: Option<Arc<Gradient>>,
}

/// What it takes to compile a graph once more, without its guards.
pub struct Spare(Graph, Vec<Feed>);

impl Replay {
    pub fn new(session: &Session, finished: Finished, context: Context) -> Result<Self> {
        let Finished { graph, feeds, bases, outlets, views, sharing, answers, has_checks, .. } =
            finished;
        let gradient = finished.derivation.map(|of| Gradient::new(of, feeds.clone(), context));
        let is_output =
            |(at, outlet): (usize, &Outlet)| matches!(outlet, Outlet::Output(y, None) if *y == at);
        let is_direct = gradient.is_none() && outlets.iter().enumerate().all(is_output);
        let program = Arc::new(Program::new(graph, feeds, session.runtime().clone(), context)?);
        let (guards, outlets) =
            (answers.into_iter().map(|(_, at)| at).collect(), (!is_direct).then_some(outlets));
        Ok(Self { program, guards, has_checks, bases, outlets, views, sharing, gradient })
    }

    /// Why it is not right for arguments of the types that it was compiled for, if it is not.
    #[inline]
    pub fn objection(&self, session: &Session, arguments: &[Tensor]) -> Option<&'static str> {
        if !self.program.is_current() {
            return Some("a tensor that it reaches changed its shape or dtype");
        }
        if !self.sharing.fits(arguments) {
            return Some("its tensors share elements in another way");
        }
        let covers =
            |gradient: &Arc<Gradient>| gradient.covers(session, &self.with_bases(arguments));
        (!self.gradient.as_ref().is_none_or(covers)).then_some("more tensors are differentiated")
    }

    #[inline]
    pub fn run(
        &self,
        session: &Session,
        arguments: &[Tensor],
    ) -> Result<Result<Vec<Tensor>, Miss>> {
        self.run_program(session, &self.program, arguments)
    }

    /// Runs the graph that was traced for these very arguments. Python has acted on the answers
    /// that it got then, so they stand even if a fused or sharded kernel rounds differently.
    pub fn run_first(
        &self,
        session: &Session,
        arguments: &[Tensor],
        spare: Option<Spare>,
        context: Context,
    ) -> Result<Vec<Tensor>> {
        if let Ok(results) = self.run(session, arguments)? {
            return Ok(results);
        }
        let Spare(graph, feeds) = spare.expect("only a guard can turn a run down");
        let program = Program::new(unguarded(graph)?, feeds, session.runtime().clone(), context)?;
        self.run_program(session, &program, arguments)?.map_err(|miss| {
            error!(Runtime, "Python asks for a value on which micro-batches disagree")
                .with_help("their code is traced once, so choose with ops.where and not with 'if'")
                .at(self.guards[miss.number].as_ref())
        })
    }

    #[inline]
    fn run_program(
        &self,
        session: &Session,
        program: &Program,
        arguments: &[Tensor],
    ) -> Result<Result<Vec<Tensor>, Miss>> {
        let inputs = self.with_bases(arguments);
        let outputs = match &self.gradient {
            None => program.run(session, &inputs)?,
            Some(gradient) => gradient.run_forward(session, program, &inputs)?,
        };
        let (Some(outlets), Ok(outputs)) = (&self.outlets, &outputs) else { return Ok(outputs) };
        let mut results: Vec<_> = outlets.iter().map(|y| y.tensor(arguments, outputs)).collect();
        for &(result, output) in &self.views {
            results[result] = session.view_as(&results[result], &outputs[output].peek())?;
        }
        Ok(Ok(results))
    }

    #[inline]
    fn with_bases<'a>(&self, arguments: &'a [Tensor]) -> Cow<'a, [Tensor]> {
        if self.bases.is_empty() {
            return arguments.into();
        }
        arguments.iter().chain(self.bases.iter().map(|&at| arguments[at].base())).cloned().collect()
    }
}

impl Spare {
    pub fn of(finished: &Finished) -> Option<Self> {
        (!finished.answers.is_empty()).then(|| Self(finished.graph.clone(), finished.feeds.clone()))
    }
}

/// Keeps only the guards that repeat, since Python has seen only the first micro-batch's answers.
fn unguarded(mut graph: Graph) -> Result<Graph> {
    let linked = micro::link(graph.clone())?;
    let nodes = linked.nodes.iter().zip(Levels::of(&linked).nodes);
    let is_guard = |node: &Node| matches!(node.op, Op::Guard(_));
    let repeated: Vec<&Op> = nodes
        .filter(|(node, level)| is_guard(node) && level.is_loop())
        .map(|it| &it.0.op)
        .collect();
    graph.nodes.retain(|node| !is_guard(node) || repeated.contains(&&node.op));
    Ok(graph)
}

impl Outlet {
    pub fn is_view(&self) -> bool {
        let (Self::Output(_, window) | Self::Argument(_, window) | Self::Captured(_, window)) =
            self;
        window.is_some()
    }

    fn tensor(&self, arguments: &[Tensor], outputs: &[Tensor]) -> Tensor {
        let (tensor, window) = match self {
            Self::Output(at, window) => (&outputs[*at], window),
            Self::Argument(at, window) => (&arguments[*at], window),
            Self::Captured(tensor, window) => (tensor, window),
        };
        let Some(window) = window else { return tensor.clone() };
        let offset = tensor.window().offset.wrapping_add(window.offset);
        let offset = if window.count() == 0 { 0 } else { offset };
        tensor.with_window(Geometry { offset, ..window.clone() })
    }
}
