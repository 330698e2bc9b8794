//! Each test traces a small function, and reads the graph after the passes.

use devices::{Axes, Binary, DType, Result, TensorType, Unary};
use eager::{Options, PlainHost, Runtime, Session, SystemFiles, Tape, Tensor};
use expect_test::{Expect, expect};
use ops::{Activation, BiasAdd, Builder, CumSum, MatMul};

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

#[test]
fn a_region_takes_a_fold_and_its_use_but_ends_at_a_sum_of_rows() {
    let body = |s: &Session, xs: &[Tensor]| {
        let powers = s.unary(Unary::Exp, &s.read(&xs[0])?)?;
        let shares = s.div(&powers, &s.sum(&powers, Axes::one(1), true)?)?;
        let totals = s.sum(&shares, Axes::one(0), false)?;
        Ok(vec![s.with(Binary::Mul, &totals, 2.0)?, powers])
    };
    check(
        "lowered",
        &[&[3, 4]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[3, 4]
        ) {
          %1, %2 = Fused(%0) {v0 = Exp(x0); v1 = RowSum(v0); v2 = Div(v0, v1); v3 = Sum[0](v2); v0, v3} : Float32[3, 4], Float32[4]
          %3 = Constant() {values: [2.0]} : Float32[]
          %4 = Mul(%2, %3) : Float32[4]
          return %4, %1
        }
    "#]],
    );
}

#[test]
fn a_value_that_leaves_a_region_does_not_come_back_to_it() {
    let body = |s: &Session, xs: &[Tensor]| {
        let x = s.unary(Unary::Neg, &s.unary(Unary::Exp, &s.read(&xs[0])?)?)?;
        let product = s.apply(MatMul { transpose_a: false, transpose_b: false }, &[&x, &x])?;
        Ok(vec![s.unary(Unary::Relu, &s.reshape(&s.add(&product, &x)?, &[4])?)?])
    };
    check(
        "lowered",
        &[&[2, 2]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[2, 2]
        ) {
          %1 = Fused(%0) {v0 = Exp(x0); v1 = Neg(v0); v1} : Float32[2, 2]
          %2 = Fused(%1, %1, %1) {v0 = MatMul(x0, x1); v1 = Add(v0, x2); v2 = Relu(v1); v2} : Float32[4]
          return %2
        }
    "#]],
    );
}

#[test]
fn a_recomputed_value_is_not_merged_with_the_first() {
    let body = |s: &Session, xs: &[Tensor]| {
        let tape = Tape::default();
        s.open_tape(&tape);
        let x = s.read(&s.watch_argument(&tape, &xs[0])?)?;
        s.enter_recompute(Some([false, true]));
        let y = s.unary(Unary::Sin, &s.apply(CumSum { axis: 0 }, &[&x])?)?;
        s.exit_recompute();
        s.close_tape(&tape)?;
        Ok([vec![y.clone()], s.gradients(&tape, &[y], None)?].concat())
    };
    check(
        "lowered",
        &[&[3]],
        body,
        expect![[r#"
        graph(
          %0 argument0 : Float32[3]
        ) {
          %1 = CumSum(%0) {axis: 0} : Float32[3]
          %2 = Sin(%1) : Float32[3]
          %3 = CumSum(%0) {axis: 0} : Float32[3]
          %4 = Cos(%3) : Float32[3]
          %5 = StridedSlice(%4) {spans: [2::-1]} : Float32[3]
          %6 = CumSum(%5) {axis: 0} : Float32[3]
          %7 = StridedSlice(%6) {spans: [2::-1]} : Float32[3]
          return %2, %7
        }
    "#]],
    );
}
