//! Each test traces a small function, and reads the graph after the passes.

use devices::{Binary, DType, Result, TensorType, Unary};
use eager::{Options, PlainHost, Runtime, Session, SystemFiles, Tensor};
use expect_test::{Expect, expect};
use ops::{Activation, BiasAdd, Builder, MatMul};

use crate::Compiled;

fn check(
    stage: &str,
    shapes: &[&[usize]],
    body: fn(&Session, &[Tensor]) -> Result<Vec<eager::Value>>,
    expected: Expect,
) {
    let options = Options { threads: 1, memory_limit: 1 << 20, strict_devices: true };
    let session = &Session::new(Runtime::new(options, PlainHost, SystemFiles::default()));
    let zeros =
        |shape: &&[usize]| session.wrap(session.full(0, &TensorType::new(shape, DType::Float32))?);
    let arguments = shapes.iter().map(zeros).collect::<Result<Vec<_>>>().unwrap();
    let mut function = |xs: Vec<Tensor>| {
        let results = body(session, &xs)?.into_iter().map(Tensor::root).collect();
        Ok((results, ()))
    };
    let (program, _) =
        Compiled::default().compile(session, &arguments, &mut function, true).unwrap();
    let (_, graph) =
        program.stages().unwrap().into_iter().find(|(name, _)| *name == stage).unwrap();
    expected.assert_eq(&graph.to_string());
}

#[test]
fn dead_and_repeated_nodes_go_but_an_unused_write_stays() {
    let body = |s: &Session, xs: &[Tensor]| {
        let x = s.read(&xs[0])?;
        s.unary(Unary::Sin, &x)?;
        s.write(&xs[1], &s.unary(Unary::Neg, &x)?)?;
        Ok(vec![s.add(&s.unary(Unary::Exp, &x)?, &s.unary(Unary::Exp, &x)?)?])
    };
    check(
        "simplified",
        &[&[2], &[2]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[2]
          %1 argument1 : Float32[2]
        ) {
          %2 = Neg(%0) : Float32[2]
          %3 = Exp(%0) : Float32[2]
          %4 = Add(%3, %3) : Float32[2]
          write %2 to argument1
          return %4
        }
    "#]],
    );
}

#[test]
fn constants_fold_and_times_one_goes_but_times_zero_and_plus_zero_stay() {
    let body = |s: &Session, xs: &[Tensor]| {
        let x = s.read(&xs[0])?;
        let one = s.unary(Unary::Exp, &s.number(0.0, &x)?)?;
        Ok(vec![s.mul(&x, &one)?, s.with(Binary::Mul, &x, 0.0)?, s.with(Binary::Add, &x, 0.0)?])
    };
    check(
        "simplified",
        &[&[2]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[2]
        ) {
          %1 = Constant() {values: [0.0]} : Float32[]
          %2 = Mul(%0, %1) : Float32[2]
          %3 = Add(%0, %1) : Float32[2]
          return %0, %2, %3
        }
    "#]],
    );
}

#[test]
fn a_bias_joins_only_a_product_that_nothing_else_uses() {
    let body = |s: &Session, xs: &[Tensor]| {
        let (x, bias) = (s.read(&xs[0])?, s.read(&xs[1])?);
        let product = |transpose_b| s.apply(MatMul { transpose_a: false, transpose_b }, &[&x, &x]);
        let (private, shared) = (product(false)?, product(true)?);
        Ok(vec![
            s.apply(BiasAdd, &[&private, &bias])?,
            s.apply(BiasAdd, &[&shared, &bias])?,
            shared,
        ])
    };
    check(
        "simplified",
        &[&[2, 2], &[2]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[2, 2]
          %1 argument1 : Float32[2]
        ) {
          %2 = MatMul(%0, %0) {transpose_a: false, transpose_b: true} : Float32[2, 2]
          %3 = MatMul(%0, %0, %1) {transpose_a: false, transpose_b: false} : Float32[2, 2]
          %4 = BiasAdd(%2, %1) : Float32[2, 2]
          return %3, %4, %2
        }
    "#]],
    );
}

#[test]
fn lowering_expands_compositions_and_puts_writes_last() {
    let body = |s: &Session, xs: &[Tensor]| {
        let x = s.read(&xs[0])?;
        s.write(&xs[0], &s.unary(Unary::Neg, &x)?)?;
        Ok(vec![s.apply(Activation::Silu, &[&x])?])
    };
    check(
        "lowered",
        &[&[2]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[2]
        ) {
          %1 = Fused(%0) {v0 = Sigmoid(x0); v1 = Mul(x0, v0); v1} : Float32[2]
          %2 = Neg(%0) : Float32[2]
          write %2 to argument0
          return %1
        }
    "#]],
    );
}
