//! Trains a classifier on four virtual ranks, then saves, exports and loads it.
//!
//!     cargo run -p sporeling-engine --example classifier -- FOLDER

use std::path::{Path, PathBuf};

use sporeling_engine::{
    Compiled, DType, Model, Optimizer, Result, Runtime, Tensor, export, save_checkpoint, sharded,
};

const POINTS: usize = 256;
const HIDDEN: usize = 32;

struct Classifier {
    first: Tensor,
    bias: Tensor,
    second: Tensor,
}

impl Classifier {
    fn new(runtime: &Runtime) -> Result<Self> {
        let weight = |name, shape: &[usize]| {
            (Tensor::randn(runtime, shape, DType::Float32)? * 0.3)?.into_parameter(name)
        };
        Ok(Self {
            first: weight("first", &[2, HIDDEN])?,
            bias: weight("bias", &[HIDDEN])?,
            second: weight("second", &[HIDDEN, 2])?,
        })
    }

    fn weights(&self) -> Vec<Tensor> {
        vec![self.first.clone(), self.bias.clone(), self.second.clone()]
    }

    /// The batch is cut in two, and so are the hidden units.
    fn logits(&self, x: &Tensor) -> Result<Tensor> {
        let hidden = sharded([x, &self.first], [&[2, 1], &[1, 2]], |[x, w]| x.matmul(w))?;
        let hidden = (hidden + &self.bias)?.relu()?;
        sharded([&hidden, &self.second], [&[2, 2], &[2, 1]], |[x, w]| x.matmul(w))
    }
}

/// Points of the plane, and whether their two coordinates have one sign.
fn points(runtime: &Runtime) -> Result<(Tensor, Tensor)> {
    let x = Tensor::randn(runtime, [POINTS, 2], DType::Float32)?;
    let labels = x.prod_along(1, false)?.greater(0)?.cast(DType::Int32)?;
    Ok((x, labels))
}

/// Gives the share of fresh points that the exported model gets right.
fn run(folder: &Path) -> Result<f32> {
    let runtime = Runtime::new();
    runtime.set_seed(0);
    runtime.set_ranks(4)?;
    let network = Classifier::new(&runtime)?;
    let optimizer = Optimizer::adam(&network.weights(), 0.02)?;
    let step = Compiled::new(&runtime, |[x, labels]| {
        Ok([optimizer.minimize(|| network.logits(x)?.cross_entropy(labels))?])
    });

    let (x, labels) = points(&runtime)?;
    println!("{}", step.explain([&x, &labels])?);
    for number in 1..=100 {
        let (x, labels) = points(&runtime)?;
        let [loss] = step.call([&x, &labels])?;
        if number % 20 == 0 {
            println!("step {number}: loss {:.3}", loss.item::<f32>()?);
        }
    }

    runtime.set_ranks(1)?;
    save_checkpoint(folder.join("classifier.ckpt"), &network.weights())?;
    for name in ["classifier.onnx", "classifier.mindir"] {
        export(folder.join(name), [&x], |[x]| Ok([network.logits(x)?]))?;
    }
    let model = Model::load(&runtime, folder.join("classifier.mindir"))?;
    let guesses = model.call(&[&x])?[0].argmax(1)?;
    guesses.equal(&labels)?.cast(DType::Float32)?.mean()?.item()
}

fn main() -> Result<()> {
    let folder = std::env::args_os().nth(1).map_or_else(|| ".".into(), PathBuf::from);
    println!("accuracy {:.3}", run(&folder)?);
    Ok(())
}

#[test]
fn the_exported_model_has_learned() -> Result<()> {
    let folder = std::env::temp_dir().join(format!("sporeling-example-{}", std::process::id()));
    let accuracy = run(&folder);
    drop(std::fs::remove_dir_all(folder));
    assert!(accuracy? > 0.9);
    Ok(())
}
