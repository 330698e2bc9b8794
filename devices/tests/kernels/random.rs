use sporeling_devices::*;

use crate::harness::*;

const COUNT: usize = 100_000;

fn key(words: [u64; 2]) -> Array {
    machine().array(&[2], &words).unwrap()
}

/// Every instruction set must draw the same numbers.
fn draw(distribution: Distribution, words: [u64; 2], count: usize, dtype: DType) -> Array {
    let kernel = Kernel::Random { distribution, window: Geometry::contiguous(&[count]) };
    let all = results(&kernel, &[&key(words)], &[count], dtype);
    all.iter().for_each(|draws| assert_close(draws, &values(&all[0]), EXACT, &kernel));
    machine().duplicate(&all[0]).unwrap()
}

fn uniform(low: f64, high: f64) -> Distribution {
    Distribution::Uniform { low: Real(low), high: Real(high) }
}

fn truncated(low: f64, high: f64) -> Distribution {
    Distribution::TruncatedNormal {
        mean: Real(0.0),
        sigma: Real(1.0),
        low: Real(low),
        high: Real(high),
    }
}

/// The chance that a standard normal draw exceeds `z`.
fn above(z: f64) -> f64 {
    libm::erfc(z / 2f64.sqrt()) / 2.0
}

#[test]
fn draws_follow_their_distributions() {
    let between = |low, high| move |z| (above(low) - above(z)) / (above(low) - above(high));
    let normal = Distribution::Normal { mean: Real(1.0), sigma: Real(3.0) };
    let table: [(Distribution, &dyn Fn(f64) -> f64); 6] = [
        (uniform(-2.0, 6.0), &|x| (x + 2.0) / 8.0),
        (normal, &|x| 1.0 - above((x - 1.0) / 3.0)),
        (truncated(-2.0, 1.0), &between(-2.0, 1.0)),
        (truncated(9.0, f64::INFINITY), &between(9.0, f64::INFINITY)),
        (truncated(36.0, 36.02), &between(36.0, 36.02)),
        (truncated(-90.0, -80.0), &|z| ((6400.0 - z * z) / 2.0).exp()),
    ];
    for (distribution, share_below) in table {
        let mut shares: Vec<_> = floats(&draw(distribution, [3, 4], COUNT, DType::Float64))
            .into_iter()
            .map(share_below)
            .collect();
        let correlation: f64 =
            shares.windows(2).map(|pair| (pair[0] - 0.5) * (pair[1] - 0.5)).sum();
        assert!((12.0 * correlation / COUNT as f64).abs() < 0.012, "{distribution:?}");
        // Kolmogorov and Smirnov's test, at a level of one in a thousand.
        shares.sort_by(f64::total_cmp);
        for (rank, share) in shares.iter().enumerate() {
            let gap = (share - rank as f64 / COUNT as f64).abs();
            assert!((0.0..=1.0).contains(share) && gap < 0.0062, "{distribution:?}: {gap}");
        }
    }
}

#[test]
fn normal_draws_are_the_quantiles_of_uniform_ones() {
    let normal = Distribution::Normal { mean: Real(0.0), sigma: Real(1.0) };
    let [shares, draws] =
        [uniform(0.0, 1.0), normal].map(|kind| floats(&draw(kind, [1, 2], COUNT, DType::Float64)));
    for (share, z) in shares.into_iter().zip(draws) {
        assert!((above(-z) / share - 1.0).abs() < 1e-13, "{z} is not the quantile of {share}");
    }
}

#[test]
fn rounding_keeps_uniform_draws_inside_their_bounds() {
    for dtype in FLOATS {
        for (low, high) in [(0.0, 1.0), (-1.01, -1.0), (0.1, 0.101), (-1e-3, 0.0), (-6e4, 6e4)] {
            let draws = floats(&draw(uniform(low, high), [5, 0], 20_000, dtype));
            assert!(draws.iter().all(|x| (low..high).contains(x)), "{dtype} in {low}..{high}");
        }
    }
}

#[test]
fn integers_are_even() {
    for dtype in DType::ALL.into_iter().filter(|dtype| dtype.is_integer()) {
        let low = if dtype.is_signed() { -4 } else { 110 };
        let mut counts = [0; 10];
        let draws = draw(Distribution::Integers { low, high: low + 10 }, [8, 9], 20_000, dtype);
        draws.scalars().for_each(|value| counts[(value.to_i64() - low) as usize] += 1);
        assert!(counts.iter().all(|count| (1850..2150).contains(count)), "{counts:?}");
    }
}

#[test]
fn a_window_draws_its_part_of_the_whole() {
    cases(&FLOATS, 15, |rng, dtype| {
        let shape = shape(rng, 0);
        let (window, extent) = layout(rng, &shape);
        let distribution = [uniform(0.0, 1.0), truncated(-2.0, 2.0)][rng.usize(..2)];
        let expected = values(&draw(distribution, [6, 7], extent, dtype).view(window.clone()));
        check(
            &Kernel::Random { distribution, window },
            &[&key([6, 7])],
            (&shape, dtype),
            &expected,
            EXACT,
        );
    });
}

#[test]
fn each_word_of_the_key_matters() {
    let keys = [[0, 0], [1, 0], [0, 1], [1 << 32, 0], [0, 1 << 32]];
    let draws = keys.map(|words| values(&draw(uniform(0.0, 1.0), words, 100, DType::Float64)));
    assert_eq!(std::collections::HashSet::<_>::from_iter(draws.concat()).len(), 500);
}
