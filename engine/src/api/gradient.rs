//! Gradients of closures.

use devices::Result;
use eager::{Session, Tape};

use super::{Runtime, Tensor};

/// The gradient of the sum of `function`'s result with respect to each input.
///
/// `function` gets stand-ins for the inputs; a tensor that it captures counts as a constant.
/// Calls nest, for higher derivatives.
///
/// ```
/// # use sporeling_engine as engine;
/// use engine::{Runtime, Tensor, grad};
///
/// let x = Tensor::from_slice(&Runtime::new(), &[1., 2., 3.], [3])?;
/// let [slope] = grad([&x], |[x]| x.pow(3))?;
/// assert_eq!(slope.to_vec::<f64>()?, [3., 12., 27.]);
/// # Ok::<(), engine::Error>(())
/// ```
pub fn grad<const N: usize>(
    inputs: [&Tensor; N],
    function: impl FnOnce([&Tensor; N]) -> Result<Tensor>,
) -> Result<[Tensor; N]> {
    Ok(value_and_grad(inputs, function)?.1)
}

/// `function`'s result, and what [`grad`] gives.
pub fn value_and_grad<const N: usize>(
    inputs: [&Tensor; N],
    function: impl FnOnce([&Tensor; N]) -> Result<Tensor>,
) -> Result<(Tensor, [Tensor; N])> {
    let runtime = Runtime::of(inputs)?;
    let (session, inputs) = (runtime.session(), runtime.raws(inputs)?);
    let (output, gradients) = taped(runtime, |tape| {
        let watched = inputs.iter().map(|input| session.watch_argument(tape, input));
        let watched = runtime.adopt(watched.collect::<Result<Vec<_>>>()?);
        function(std::array::from_fn(|at| &watched[at]))
    })?;
    Ok((output, std::array::from_fn(|at| gradients[at].clone())))
}

/// `function`'s result, and the gradient of its sum for each of `weights`, however it reaches them.
pub fn weight_gradients(
    weights: &[Tensor],
    function: impl FnOnce() -> Result<Tensor>,
) -> Result<(Tensor, Vec<Tensor>)> {
    let runtime = Runtime::of(weights)?;
    taped(runtime, |tape| {
        runtime.raws(weights)?.iter().try_for_each(|w| runtime.session().watch(tape, w))?;
        function()
    })
}

/// Runs `work` on a tape, and gives its result with the gradients of what it has watched.
fn taped(
    runtime: &Runtime,
    work: impl FnOnce(&Tape) -> Result<Tensor>,
) -> Result<(Tensor, Vec<Tensor>)> {
    let (session, tape) = (runtime.session(), Tape::default());
    let (output, value) = {
        session.open_tape(&tape);
        let _closing = Closing(session, &tape);
        let output = work(&tape)?;
        runtime.check_owns(&output)?;
        let value = session.read(output.raw())?;
        session.close_tape(&tape)?;
        (output, value)
    };
    let gradients = session.gradients(&tape, &[value], None)?.into_iter();
    let gradients = gradients.map(|value| session.wrap(value)).collect::<Result<Vec<_>>>()?;
    Ok((output, runtime.adopt(gradients)))
}

/// Closes the tape after an error or a panic too, since the runtime outlives both.
struct Closing<'a>(&'a Session, &'a Tape);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        // Closing twice does nothing, and the caller has an error of its own already.
        let _ = self.0.close_tape(self.1);
    }
}
