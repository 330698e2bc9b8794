//! Layers, optimizers, compiled and sharded steps, and files.

use std::cell::Cell;
use std::path::PathBuf;

use sporeling_engine::ndarray::array;
use sporeling_engine::{
    Compiled, DType, ErrorKind, Model, Optimizer, Result, Runtime, Tensor, export, load_checkpoint,
    save_checkpoint, sharded, weight_gradients,
};

use crate::{assert_close, tensor};

/// A folder that goes when it is dropped.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        Self(std::env::temp_dir().join(format!("sporeling-{name}-{}", std::process::id())))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        drop(std::fs::remove_dir_all(&self.0));
    }
}

#[test]
fn layers_give_what_their_formulas_do() -> Result<()> {
    let runtime = &Runtime::new();
    let of = |values: &[f64], shape: &[usize]| Tensor::from_slice(runtime, values, shape);
    let image = Tensor::arange(runtime, 9, DType::Float64)?.reshape([1, 1, 3, 3])?;
    let convolved = image.conv2d(&of(&[1., 0., 0., 2.], &[1, 1, 2, 2])?, 2, 1)?;
    let plane = |y: Result<Tensor>| y?.reshape([2, 2]);
    let biased = convolved.bias_add(&of(&[0.5], &[1])?);
    assert_close(plane(biased), array![[0.5, 4.5], [12.5, 20.5]].into_dyn());
    assert_close(plane(image.max_pool2d(2, 1)), array![[4., 5.], [7., 8.]].into_dyn());
    assert_close(plane(image.avg_pool2d(2, 1)), array![[2., 3.], [5., 6.]].into_dyn());

    let (x, pair) = (of(&[1., 3.], &[1, 2])?, of(&[2., 5.], &[2])?);
    assert_close(x.dense(&of(&[1., 2., 3., 4.], &[2, 2])?, &pair), array![[9., 20.]].into_dyn());
    assert_close(x.layer_norm(&pair, &pair, 0.0), array![[0., 10.]].into_dyn());
    let loss = x.cross_entropy(&Tensor::from_slice(runtime, &[0], [1])?)?;
    assert!((loss.item::<f64>()? - 2f64.exp().ln_1p()).abs() < 1e-12);

    let dropped = Tensor::ones(runtime, [4000], DType::Float64)?.dropout(0.75)?.to_vec::<f64>()?;
    assert!(dropped.iter().all(|&x| x == 0.0 || x == 4.0));
    assert!((800..1200).contains(&dropped.iter().filter(|&&x| x > 0.0).count()));
    Ok(())
}

#[test]
fn optimizers_follow_their_rules() -> Result<()> {
    let runtime = Runtime::new();
    let after_two_steps = |make: fn(&[Tensor]) -> Result<Optimizer>| {
        let w = Tensor::from_slice(&runtime, &[1.0], [1])?.into_parameter("w")?;
        let optimizer = make(std::slice::from_ref(&w))?;
        optimizer.minimize(|| w.square())?;
        optimizer.set_rate(0.5)?;
        optimizer.minimize(|| w.square())?;
        w.item::<f64>()
    };
    // Either first step leads to 0.75, so the gradients are 2 and 1.5.
    let found = after_two_steps(|w| Optimizer::momentum(w, 0.125, 0.5))?;
    assert!((found - (0.75 - 0.5 * (0.5 * 2.0 + 1.5))).abs() < 1e-6);
    let mean = (0.9 * 0.1 * 2.0 + 0.1 * 1.5) / (1.0 - 0.9 * 0.9);
    let square: f64 = (0.999 * 0.001 * 4.0 + 0.001 * 2.25) / (1.0 - 0.999 * 0.999);
    let found = after_two_steps(|w| Optimizer::adam(w, 0.25))?;
    assert!((found - (0.75 - 0.5 * mean / square.sqrt())).abs() < 1e-4);
    assert_eq!(Optimizer::adam(&[], 0.1).unwrap_err().kind(), ErrorKind::Value);
    Ok(())
}

fn trained(ranks: usize, is_compiled: bool) -> Result<Tensor> {
    let (runtime, traces) = (Runtime::new(), Cell::new(0));
    runtime.set_seed(3);
    runtime.set_ranks(ranks)?;
    let w = Tensor::randn(&runtime, [6, 4], DType::Float64)?.into_parameter("w")?;
    let optimizer = Optimizer::adam(std::slice::from_ref(&w), 0.1)?;
    let step = |[x]: [&Tensor; 1]| {
        traces.set(traces.get() + 1);
        let product = || sharded([x, &w], [&[1, 2], &[2, 2]], |[x, w]| x.matmul(w));
        Ok([optimizer.minimize(|| product()?.tanh()?.square()?.sum())?])
    };
    let compiled = Compiled::new(&runtime, step);
    for _ in 0..3 {
        let x = Tensor::randn(&runtime, [8, 6], DType::Float64)?;
        if is_compiled { compiled.call([&x]) } else { step([&x]) }?;
    }
    assert_eq!(traces.get(), if is_compiled { 1 } else { 3 });
    Ok(w.clone())
}

#[test]
fn eager_compiled_and_sharded_steps_agree() -> Result<()> {
    let expected = trained(1, false)?.to_ndarray::<f64>()?;
    assert_close(trained(1, true), expected.clone());
    assert_close(trained(4, true), expected);
    Ok(())
}

#[test]
fn a_strategy_that_does_not_divide_is_refused() -> Result<()> {
    let x = tensor()?;
    x.runtime().set_ranks(2)?;
    let step = Compiled::new(x.runtime(), |[x]| Ok([sharded([x], [&[1, 2]], |[x]| x.exp())?]));
    assert!(step.call([&x]).is_err());
    assert_eq!(x.runtime().set_ranks(0).unwrap_err().kind(), ErrorKind::Value);
    Ok(())
}

#[test]
fn a_sharded_parameter_is_saved_whole_and_loaded_by_name() -> Result<()> {
    let (folder, saved, runtime) = (Folder::new("checkpoint"), trained(4, true)?, Runtime::new());
    let fresh = |name, shape: [usize; 2]| {
        Tensor::zeros(&runtime, shape, DType::Float64)?.into_parameter(name)
    };
    for name in ["w.ckpt", "w.safetensors"] {
        let (path, loaded) = (folder.0.join(name), fresh("w", [6, 4])?);
        save_checkpoint(&path, std::slice::from_ref(&saved))?;
        for other in [fresh("v", [6, 4])?, fresh("w", [4, 6])?] {
            let error = load_checkpoint(&path, &[loaded.clone(), other]).unwrap_err();
            assert_eq!((error.kind(), loaded.abs()?.max()?.item()?), (ErrorKind::Value, 0.0));
        }
        load_checkpoint(&path, std::slice::from_ref(&loaded))?;
        assert_close(Ok(loaded), saved.to_ndarray()?);
    }
    Ok(())
}

#[test]
fn a_loaded_model_has_the_values_and_gradients_of_the_closure() -> Result<()> {
    let (folder, x) = (Folder::new("model"), tensor()?);
    let (path, w) = (folder.0.join("model.mindir"), x.sqrt()?.into_parameter("w")?);
    let network = |x: &Tensor| (x * &w)?.tanh()? * w.stop_gradient();
    export(&path, [&x], |[x]| Ok([network(x)?]))?;
    let model = Model::load(x.runtime(), &path)?;

    let (y, slopes) = weight_gradients(std::slice::from_ref(&w), || network(&x))?;
    let (z, found) = weight_gradients(&model.weights(), || Ok(model.call(&[&x])?.remove(0)))?;
    assert_close(Ok(z), y.to_ndarray()?);
    assert_close(Ok(found[0].clone()), slopes[0].to_ndarray()?);
    assert_eq!(model.call(&[&x.t()?]).unwrap_err().kind(), ErrorKind::Value);

    let peeking = export(&path, [&x], |[x]| Ok([(x * x.sum()?.item::<f64>()?)?]));
    assert_eq!(peeking.unwrap_err().kind(), ErrorKind::Runtime);
    assert_close(&x + 0, x.to_ndarray()?);
    Ok(())
}
