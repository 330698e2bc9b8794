//! Gradients of closures.

use devices::{Result, bail};
use eager::{Session, Tape};

use super::Tensor;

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
    let Some(first) = inputs.first() else { bail!(Value, "a gradient needs at least one input") };
    let (runtime, tape) = (first.runtime(), Tape::default());
    let session = runtime.session();
    let watch = |input: &&Tensor| {
        runtime.check_owns(input)?;
        Ok(Tensor::from_raw(runtime, session.watch_argument(&tape, input.raw())?))
    };
    let output = {
        session.open_tape(&tape);
        let _closing = Closing(session, &tape);
        let watched = inputs.iter().map(watch).collect::<Result<Vec<_>>>()?;
        function(std::array::from_fn(|at| &watched[at]))?
    };
    runtime.check_owns(&output)?;
    let gradients = session.gradients(&tape, &[session.read(output.raw())?], None)?;
    let gradients: Vec<_> =
        gradients.into_iter().map(|value| session.wrap(value)).collect::<Result<_>>()?;
    Ok((output, std::array::from_fn(|at| Tensor::from_raw(runtime, gradients[at].clone()))))
}

/// Closes the tape after an error or a panic too, since the runtime outlives both.
struct Closing<'a>(&'a Session, &'a Tape);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        // Closing can fail only in passing on a write to an input, and no method writes.
        let _ = self.0.close_tape(self.1);
    }
}
