//! The Rust API, against `ndarray`, the standard library and finite differences.

mod networks;

use sporeling_engine::ndarray::{Array2, ArrayD, Axis, array, concatenate, s, stack};
use sporeling_engine::{
    DType, Element, ErrorKind, Result, Runtime, Tensor, bf16, f16, grad, value_and_grad,
};

fn sample() -> Array2<f64> {
    array![[0.3, 1.7, 0.9], [2.2, 0.6, 1.4]]
}

fn tensor() -> Result<Tensor> {
    Tensor::from_ndarray(&Runtime::new(), &sample())
}

#[track_caller]
fn assert_close(found: Result<Tensor>, expected: ArrayD<f64>) {
    let found = found.and_then(|x| x.cast(DType::Float64)?.to_ndarray::<f64>()).unwrap();
    assert_eq!(found.shape(), expected.shape());
    assert!((&found - &expected).iter().all(|gap| gap.abs() < 1e-6), "{found} is not {expected}");
}

macro_rules! cases {
    ($($found:expr => $expected:expr;)+) => {$(assert_close($found, $expected.into_dyn());)+};
}

#[test]
fn elementwise_methods() -> Result<()> {
    let (x, a) = (tensor()?, sample());
    let (signed, b) = ((&x - 1.0)?, &a - 1.0);
    let (large, small) = (x.greater(1.0)?, x.less(2.0)?);
    let sigmoid = |v: f64| 1.0 / (1.0 + (-v).exp());
    let each = |rule: fn(f64) -> bool| a.mapv(|v| f64::from(rule(v)));
    let erf = (&signed / 2f64.sqrt())?.erf()?.to_ndarray::<f64>()?;
    cases! {
        signed.abs() => b.abs();
        signed.sign() => b.signum();
        signed.relu() => b.mapv(|v| v.max(0.0));
        signed.gelu() => (erf + 1.0) * &b / 2.0;
        Tensor::scalar(x.runtime(), 1.0)?.erf() => ArrayD::from_elem(vec![], 0.842700793);
        x.square() => &a * &a;
        x.sqrt() => a.sqrt();
        x.rsqrt() => a.sqrt().recip();
        x.reciprocal() => a.recip();
        x.exp() => a.exp();
        x.expm1() => a.mapv(f64::exp_m1);
        x.log() => a.ln();
        x.log1p() => a.mapv(f64::ln_1p);
        x.sin() => a.sin();
        x.cos() => a.cos();
        x.tan() => a.tan();
        x.tanh() => a.mapv(f64::tanh);
        x.floor() => a.floor();
        x.ceil() => a.ceil();
        x.round() => a.round();
        x.sigmoid() => a.mapv(sigmoid);
        x.silu() => a.mapv(|v| v * sigmoid(v));
        x.softplus() => a.mapv(|v| v.exp().ln_1p());
        x.pow(1.5) => a.powf(1.5);
        x.maximum(1) => a.mapv(|v| v.max(1.0));
        x.minimum(&signed) => b.clone();
        x.clamp(0.5, 2) => a.mapv(|v| v.clamp(0.5, 2.0));
        large.select(&x, -1) => a.mapv(|v| if v > 1.0 { v } else { -1.0 });
        signed.log()?.isnan() => each(|v| v < 1.0);
        signed.log()?.isfinite() => each(|v| v > 1.0);
        x.equal(0.9) => each(|v| v == 0.9);
        x.not_equal(0.9) => each(|v| v != 0.9);
        x.less_equal(0.9) => each(|v| v <= 0.9);
        x.greater_equal(0.9) => each(|v| v >= 0.9);
        large.logical_not() => each(|v| v <= 1.0);
        large.logical_and(&small) => each(|v| v > 1.0 && v < 2.0);
        large.logical_or(false) => each(|v| v > 1.0);
    }
    Ok(())
}

#[test]
fn arithmetic_on_tensors_numbers_and_results() -> Result<()> {
    let (x, a) = (tensor()?, sample());
    let (row, r) = (x.narrow(0, 1, 1)?, a.row(1));
    cases! {
        &x + &row => &a + &r;
        &x - &row => &a - &r;
        x.clone() * row.clone() => &a * &r;
        &x / 4 => &a / 4.0;
        2.0 - &x => 2.0 - &a;
        3 / x.clone() => 3.0 / &a;
        &x * 2.0 - &row => &a * 2.0 - r;
        &row / (&x + 1) => &r / &(&a + 1.0);
        -&x => -&a;
    }
    Ok(())
}

#[test]
fn methods_along_axes() -> Result<()> {
    let (x, a) = (tensor()?, sample());
    let one = |value| ArrayD::from_elem(vec![], value);
    let softmax = a.exp() / a.exp().sum_axis(Axis(1)).insert_axis(Axis(1));
    let picks = Tensor::from_slice(x.runtime(), &[2, 0], [2])?;
    cases! {
        x.sum() => one(a.sum());
        x.prod() => one(a.product());
        x.mean() => one(a.sum() / 6.0);
        x.max() => one(2.2);
        x.min() => one(0.3);
        x.sum_along(-1, false) => a.sum_axis(Axis(1));
        x.prod_along([0], true) => a.product_axis(Axis(0)).insert_axis(Axis(0));
        x.mean_along(0, false) => a.sum_axis(Axis(0)) / 2.0;
        x.max_along(1, false) => array![1.7, 2.2];
        x.min_along(1, false) => array![0.3, 0.6];
        x.argmax(1) => array![1.0, 0.0];
        x.argmin(0) => array![0.0, 1.0, 0.0];
        x.cumsum(0) => array![[0.3, 1.7, 0.9], [2.5, 2.3, 2.3]];
        x.log_softmax(1) => softmax.ln();
        x.softmax(-1) => softmax;
        x.matmul(&x.t()?) => a.dot(&a.t());
        x.reshape([3, -1]) => array![[0.3, 1.7], [0.9, 2.2], [0.6, 1.4]];
        x.permute([1, 0]) => a.t().to_owned();
        x.swapaxes(-1, 0) => a.t().to_owned();
        x.expand_dims(1) => sample().insert_axis(Axis(1));
        x.expand_dims(0)?.squeeze(0) => sample();
        x.max()?.broadcast_to(x.shape()) => Array2::from_elem((2, 3), 2.2);
        x.gather(&picks, 1) => a.select(Axis(1), &[2, 0]);
        x.narrow(-1, 1, 2) => a.slice(s![.., 1..]).to_owned();
        Tensor::concat(&[&x, &x], 1) => concatenate![Axis(1), a, a];
        Tensor::stack(&[&x, &x], -1) => stack![Axis(2), a, a];
    }
    Ok(())
}

#[test]
fn every_element_type_comes_back_exactly() -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(values: [T; 2]) -> Result<DType> {
        let x = Tensor::from_slice(&Runtime::new(), &values, [2, 1])?;
        assert_eq!(x.to_vec::<T>()?, values);
        assert_eq!(x.narrow(0, 1, 1)?.item::<T>()?, values[1]);
        Ok(x.dtype())
    }
    macro_rules! extremes {
        ($($type:ty),+) => {[check([true, false])?, $(check([<$type>::MIN, <$type>::MAX])?),+]};
    }
    assert_eq!(extremes!(i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64), DType::ALL);
    Ok(())
}

#[test]
fn strided_and_empty_arrays_cross_both_ways() -> Result<()> {
    let (runtime, a) = (Runtime::new(), sample());
    for view in [a.t(), a.slice(s![..;-1, ..;2]), a.slice(s![.., ..0])] {
        let x = Tensor::from_ndarray(&runtime, &view)?;
        assert_eq!(x.to_ndarray::<f64>()?, view.into_dyn());
        assert_eq!(x.t()?.to_ndarray::<f64>()?, view.t().into_dyn());
    }
    Ok(())
}

#[test]
fn types_and_printing_are_pythons() -> Result<()> {
    let counts = Tensor::arange(&Runtime::new(), 3, DType::Int32)?;
    assert_eq!((&counts / 2)?.to_vec::<f32>()?, [0.0, 0.5, 1.0]);
    assert_eq!(counts.sum()?.item::<i64>()?, 3);
    assert_eq!((counts * 2)?.to_string(), "Tensor(shape=[3], dtype=Int32, value= [0, 2, 4])");
    Ok(())
}

#[test]
fn a_seed_repeats_random_numbers() -> Result<()> {
    let draw = |seed| {
        let runtime = Runtime::new();
        runtime.set_seed(seed);
        Tensor::rand(&runtime, [100], DType::Float32)?.to_vec::<f32>()
    };
    assert_eq!(draw(1)?, draw(1)?);
    assert_ne!(draw(1)?, draw(2)?);
    assert!(draw(1)?.iter().all(|value| (0.0..1.0).contains(value)));
    Ok(())
}

#[test]
fn gradients_match_finite_differences() -> Result<()> {
    let x = tensor()?;
    let w = Tensor::from_slice(x.runtime(), &[0.5, -0.2, 0.1], [3])?;
    let loss = |[x, w]: [&Tensor; 2]| x.matmul(w)?.tanh()?.square()?.sum();
    let (value, gradients) = value_and_grad([&x, &w], loss)?;
    assert_eq!(value.item::<f64>()?, loss([&x, &w])?.item::<f64>()?);
    for (at, gradient) in gradients.iter().enumerate() {
        let positions = Tensor::arange(x.runtime(), gradient.size(), DType::Int64)?;
        for (index, slope) in gradient.to_vec::<f64>()?.into_iter().enumerate() {
            let unit = positions.equal(index)?.cast(DType::Float64)?.reshape(gradient.shape())?;
            let moved = |step: f64| {
                let mut inputs = [x.clone(), w.clone()];
                inputs[at] = (&inputs[at] + &unit * step)?;
                loss(inputs.each_ref())?.item::<f64>()
            };
            assert!((slope - (moved(1e-6)? - moved(-1e-6)?) / 2e-6).abs() < 1e-7);
        }
    }
    Ok(())
}

#[test]
fn gradients_nest_and_leave_constants_alone() -> Result<()> {
    let (x, a) = (tensor()?, sample());
    let only = |gradients: Result<[Tensor; 1]>| gradients.map(|[gradient]| gradient);
    cases! {
        only(grad([&x], |[x]| only(grad([x], |[x]| x.pow(3))))) => &a * 6.0;
        only(grad([&x], |[watched]| watched * &x)) => sample();
        only(grad([&x], |[x]| x * x.stop_gradient())) => sample();
    }
    Ok(())
}

#[test]
fn bad_input_is_a_typed_error() -> Result<()> {
    let (x, foreign) = (tensor()?, tensor()?);
    let refusals = [
        (x.matmul(&x), ErrorKind::Value, "(2, 3)"),
        (&x + x.t() + &x, ErrorKind::Value, "(3, 2)"),
        (x.sum_along(2, false), ErrorKind::Value, "axis 2"),
        (x.narrow(1, 2, 2), ErrorKind::Value, "(2, 3)"),
        (&x + &foreign, ErrorKind::Value, "different runtimes"),
        (Tensor::from_slice(x.runtime(), &[1, 2, 3], [2, 2]), ErrorKind::Value, "(2, 2)"),
        (Tensor::zeros(x.runtime(), [-1], DType::Int8), ErrorKind::Value, "negative"),
        (Tensor::zeros(x.runtime(), [1usize << 50], DType::Int8), ErrorKind::Memory, "no room"),
        (Tensor::concat(&[], 0), ErrorKind::Value, "at least one"),
        (x.to_vec::<f32>().map(|_| x.clone()), ErrorKind::Type, "cast(DType::Float32)"),
        (x.item::<f64>().map(|_| x.clone()), ErrorKind::Value, "one element"),
        (grad([&x], |_| foreign.sum()).map(|[x]| x), ErrorKind::Value, "different runtimes"),
        (grad([&x], |[x]| x.matmul(x)).map(|[x]| x), ErrorKind::Value, "(2, 3)"),
    ];
    for (outcome, kind, words) in refusals {
        let error = outcome.expect_err(words);
        assert!(error.kind() == kind && error.to_string().contains(words), "{words}: {error:?}");
    }
    assert!(!x.runtime().session().is_recording());
    Ok(())
}
