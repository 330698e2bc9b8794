//! Compiled closures, and their sharding over virtual ranks.

use std::fmt;
use std::sync::Arc;

use devices::{Result, bail};
use eager::{Annotation, Parallel, ParallelMode, Passed, Request, Spread};
use graph::Traced;

use super::{Runtime, Tensor};

type Closure<'a, const N: usize, const M: usize> =
    Box<dyn Fn([&Tensor; N]) -> Result<[Tensor; M]> + 'a>;

/// A closure of `N` tensors that gives `M`, as a graph.
///
/// The first call with some shapes traces the closure, and later ones replay the graph. Tensors
/// that the closure captures are read and written on every call; its other effects happen only
/// while it is traced. One that reads a tensor's elements, as `item` does, runs uncompiled.
///
/// ```
/// # use sporeling_engine as engine;
/// use engine::{Compiled, DType, Optimizer, Runtime, Tensor, sharded};
///
/// let runtime = Runtime::new();
/// runtime.set_ranks(4)?;
/// let w = Tensor::zeros(&runtime, [8, 4], DType::Float32)?.into_parameter("w")?;
/// let optimizer = Optimizer::momentum(&[w.clone()], 0.1, 0.9)?;
///
/// let step = Compiled::new(&runtime, |[x]| {
///     let product = || sharded([x, &w], [&[2, 1], &[1, 2]], |[x, w]| x.matmul(w));
///     Ok([optimizer.minimize(|| (product()? - 1.0)?.square()?.mean())?])
/// });
/// let x = Tensor::ones(&runtime, [16, 8], DType::Float32)?;
/// let ([first], [second]) = (step.call([&x])?, step.call([&x])?);
/// assert!(second.item::<f32>()? < first.item::<f32>()?);
/// assert!(step.explain([&x])?.contains("AllReduce"));
/// # Ok::<(), engine::Error>(())
/// ```
pub struct Compiled<'a, const N: usize, const M: usize> {
    runtime: Runtime,
    closure: Closure<'a, N, M>,
    graphs: graph::Compiled<()>,
}

impl<'a, const N: usize, const M: usize> Compiled<'a, N, M> {
    /// Nothing is traced yet.
    pub fn new(
        runtime: &Runtime,
        closure: impl Fn([&Tensor; N]) -> Result<[Tensor; M]> + 'a,
    ) -> Self {
        Self { runtime: runtime.clone(), closure: Box::new(closure), graphs: Default::default() }
    }

    /// What the closure would give.
    pub fn call(&self, inputs: [&Tensor; N]) -> Result<[Tensor; M]> {
        let (session, inputs) = (self.runtime.session(), self.runtime.raws(inputs)?);
        let (results, ()) = self.graphs.call(
            session,
            &inputs,
            &mut |inputs| self.trace(inputs),
            &mut |_| Ok(()),
        )?;
        Ok(std::array::from_fn(|at| Tensor::from_raw(&self.runtime, results[at].clone())))
    }

    /// The plan for such inputs, as Python's `explain` prints it. Nothing runs.
    pub fn explain(&self, inputs: [&Tensor; N]) -> Result<String> {
        let (session, inputs) = (self.runtime.session(), self.runtime.raws(inputs)?);
        let (program, _) =
            self.graphs.compile(session, &inputs, &mut |inputs| self.trace(inputs), false)?;
        Ok(program.explain()?.to_string())
    }

    fn trace(&self, inputs: Vec<eager::Tensor>) -> Result<Traced<()>> {
        let inputs = self.runtime.adopt(inputs);
        let results = (self.closure)(std::array::from_fn(|at| &inputs[at]))?;
        Ok((self.runtime.raws(&results)?, ()))
    }
}

impl<const N: usize, const M: usize> fmt::Debug for Compiled<'_, N, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled").field("inputs", &N).field("results", &M).finish_non_exhaustive()
    }
}

impl Runtime {
    /// Cuts [`Compiled`] functions over `count` virtual ranks, or with 1 stops that. Their inputs
    /// and results stay whole tensors, and an operator with no strategy has axis 0 cut.
    pub fn set_ranks(&self, count: usize) -> Result<()> {
        const MOST: usize = 4096;
        let parallel = match count {
            1 => Parallel::default(),
            2..=MOST => Parallel {
                mode: ParallelMode::SemiAuto,
                device_num: count,
                full_batch: true,
                ..Parallel::default()
            },
            _ => bail!(Value, "there can be from 1 to {MOST} ranks, not {count}"),
        };
        self.session().runtime().set_parallel(parallel);
        Ok(())
    }
}

/// Calls an operator under a strategy, which says how many ways each axis of each input is cut.
///
/// That matters only in a [`Compiled`] function, after [`Runtime::set_ranks`].
pub fn sharded<const N: usize>(
    inputs: [&Tensor; N],
    strategy: [&[usize]; N],
    operator: impl FnOnce([&Tensor; N]) -> Result<Tensor>,
) -> Result<Tensor> {
    let runtime = Runtime::of(inputs)?;
    let (session, raws) = (runtime.session(), runtime.raws(inputs)?);
    let spread = |cuts: &[usize]| Spread::Counts(cuts.iter().map(|&cut| cut as i64).collect());
    let request = Request { inputs: Some(strategy.map(spread).into()), ..Request::default() };
    let annotation = Annotation {
        name: "sharded".into(),
        request: Some(Arc::new(request)),
        ..Default::default()
    };
    let passed = || {
        let tensors = raws.iter().map(|x| session.read(x)).collect::<Result<_>>()?;
        Ok(Passed { tensors, numbers: 0 })
    };
    session.annotated(&annotation, passed, || operator(inputs))
}
