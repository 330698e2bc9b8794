use sporeling_devices::*;

use crate::harness::*;

/// `x` is the weight, its state, then the gradient.
fn reference(rule: Optimizer, x: &[f64], rate: f64, momentum: f64) -> Vec<f64> {
    let (w, raw) = (x[0], x[x.len() - 1]);
    let step = |nesterov, g: f64, a: f64| w - rate * if nesterov { g + momentum * a } else { a };
    match rule {
        Optimizer::Momentum { nesterov, decay } => {
            let g = raw + decay.0 * w;
            vec![step(nesterov, g, momentum * x[1] + g), momentum * x[1] + g]
        }
        Optimizer::Sgd { decay, .. } if momentum == 0.0 => {
            vec![w - rate * (raw + decay.0 * w), x[1], x[2]]
        }
        Optimizer::Sgd { nesterov, dampening, decay } => {
            let g = raw + decay.0 * w;
            let a = if x[2] > 0.0 { g } else { momentum * x[1] + (1.0 - dampening.0) * g };
            vec![step(nesterov, g, a), a, 0.0]
        }
        Optimizer::Adam { beta1: Real(beta1), beta2: Real(beta2), epsilon, nesterov, decay } => {
            let g = raw + decay.0 * w;
            let (m, v) = (beta1 * x[1] + (1.0 - beta1) * g, beta2 * x[2] + (1.0 - beta2) * g * g);
            let numerator = if nesterov { beta1 * m + (1.0 - beta1) * g } else { m };
            vec![w - rate * numerator / (v.sqrt() + epsilon.0), m, v]
        }
    }
}

#[test]
fn rules_follow_their_formulas() {
    cases(&FLOATS, 60, |rng, dtype| {
        let (nesterov, decay) = (rng.bool(), Real([0.0, 0.125][rng.usize(..2)]));
        let rule = [
            Optimizer::Momentum { nesterov, decay },
            Optimizer::Sgd { nesterov, dampening: Real(0.2), decay },
            Optimizer::Adam {
                beta1: Real(0.9),
                beta2: Real(0.999),
                epsilon: Real(0.1),
                nesterov,
                decay,
            },
        ][rng.usize(..3)];
        let (shape, updated) = (shape(rng, 0), rule.updated());
        let mut inputs: Vec<_> = (0..=updated).map(|_| tame(rng, &shape, dtype)).collect();
        if updated == 3 {
            inputs[2] = strided(rng, &shape, dtype, &|rng| Scalar::Int(rng.i64(0..3)));
        }
        let tensors: Vec<_> = inputs.iter().map(floats).collect();
        let (rate, momentum) = (0.0625, [0.0, 0.875][rng.usize(..2)]);
        inputs.push(dense(&[], FLOATS[rng.usize(..4)], |_| rate.into()));
        if !matches!(rule, Optimizer::Adam { .. }) {
            inputs.push(dense(&[1], FLOATS[rng.usize(..4)], |_| momentum.into()));
        }
        let element = |index| {
            reference(rule, &tensors.iter().map(|x| x[index]).collect::<Vec<_>>(), rate, momentum)
        };
        let expected: Vec<_> = (0..tensors[0].len()).map(element).collect();
        for machine in MACHINES.iter().flatten() {
            let in_place = rng.bool();
            let outputs: Vec<_> = inputs[..updated]
                .iter()
                .map(|x| match in_place {
                    true => machine.duplicate(x).unwrap(),
                    false => output(&shape, dtype),
                })
                .collect();
            let leading = if in_place { &outputs } else { &inputs[..updated] };
            let operands: Vec<_> = leading.iter().chain(&inputs[updated..]).collect();
            launch(machine, &Kernel::Optimizer(rule), &operands, &Vec::from_iter(&outputs))
                .unwrap();
            for (index, out) in outputs.iter().enumerate() {
                let expected: Vec<_> = expected.iter().map(|new| new[index].into()).collect();
                assert_close(out, &expected, Tolerance { units: 4.0, floor: 1.0 }, &(rule, index));
            }
        }
    });
}

#[test]
fn momentum_decays_through_the_subnormal_numbers() {
    let kernel = Kernel::Optimizer(Optimizer::Momentum { nesterov: false, decay: Real(0.0) });
    let [rate, momentum] = [0.1, 0.9].map(|value| dense(&[], DType::Float32, |_| value.into()));
    for machine in MACHINES.iter().flatten() {
        let mut state: Vec<f32> = (0..100).map(|index| (index - 50) as f32 * 1e-37).collect();
        let mut weights = vec![0f32; 100];
        let [w, a, g] = [&weights, &state, &weights].map(|x| machine.array(&[100], x).unwrap());
        for _ in 0..250 {
            launch(machine, &kernel, &[&w, &a, &g, &rate, &momentum], &[&w, &a]).unwrap();
            state.iter_mut().for_each(|a| *a *= 0.9);
            weights.iter_mut().zip(&state).for_each(|(w, a)| *w -= 0.1 * a);
        }
        for (got, expected) in [(w, weights), (a, state)] {
            assert_eq!(floats(&got), Vec::from_iter(expected.into_iter().map(f64::from)));
        }
    }
}
