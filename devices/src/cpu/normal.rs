//! Quantiles of the standard normal distribution, by Wichura's algorithm AS 241 (1988).

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use super::Isa;
use super::memory::TILE;
use super::rows::replace;

/// A numerator and a denominator, with the highest power first.
type Rational = [[f64; 8]; 2];

const CENTRE: Rational = [
    [
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ],
    [
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ],
];
const TAIL: Rational = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-09,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR_TAIL: Rational = [
    [
        2.0103343992922881e-07,
        2.7115555687434876e-05,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-07,
        1.8463183175100548e-05,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];
/// How far from one half a probability may be for [`CENTRE`] to serve.
const CENTRE_REACH: f64 = 0.425;
/// Beyond this many deviations, probabilities come close to underflowing.
const UNDERFLOW: f64 = 35.0;

#[inline(always)]
fn evaluate(rational: &Rational, x: f64) -> f64 {
    let (mut above, mut below) = (rational[0][0], rational[1][0]);
    for (a, b) in rational[0][1..].iter().zip(&rational[1][1..]) {
        (above, below) = (above * x + a, below * x + b);
    }
    above / below
}

/// Replaces each word of a tile by the bits of `scale(z)`, where a draw falls below `z` with
/// `probability(word)`.
pub fn quantiles(
    isa: Isa,
    words: &mut [u64],
    probability: impl Fn(u64) -> f64 + Copy,
    scale: impl Fn(f64) -> f64 + Copy,
) {
    // The few that fall in a tail are set aside, so that neither part needs a branch.
    let (mut places, mut tails, mut count) = ([0; TILE], [0.0; TILE], 0);
    for (index, &word) in words.iter().enumerate() {
        (places[count], tails[count]) = (index as u16, probability(word));
        count += usize::from((tails[count] - 0.5).abs() > CENTRE_REACH);
    }
    replace(
        isa,
        words,
        #[inline(always)]
        move |word| {
            let q = probability(word) - 0.5;
            scale(q * evaluate(&CENTRE, CENTRE_REACH * CENTRE_REACH - q * q)).to_bits()
        },
    );
    replace(
        isa,
        &mut tails[..count],
        #[inline(always)]
        move |p| {
            let r = (-log(p.min(1.0 - p).max(f64::MIN_POSITIVE))).sqrt();
            let (near, far) = (evaluate(&TAIL, r - 1.6), evaluate(&FAR_TAIL, r - 5.0));
            scale(if r <= 5.0 { near } else { far }.copysign(p - 0.5))
        },
    );
    for (&place, value) in places.iter().zip(&tails[..count]) {
        words[usize::from(place)] = value.to_bits();
    }
}

/// The logarithm of a positive normal number, as vector code that rounds alike on every system.
#[inline(always)]
fn log(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let near_one = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64));
    let s = (near_one - 1.0) / (near_one + 1.0);
    let mut series = 0.0;
    for term in (0..10).rev() {
        series = series * (s * s) + 2.0 / f64::from(2 * term + 1);
    }
    f64::from(exponent as i32) * LN_2 + s * series
}

/// The standard normal distribution between two bounds.
pub struct Truncated {
    /// Minus one if the bounds are mirrored, since only probabilities near zero are precise.
    sign: f64,
    low: f64,
    high: f64,
}

impl Truncated {
    pub fn new(low: f64, high: f64) -> Self {
        if low > 0.0 {
            Self { sign: -1.0, low: -high, high: -low }
        } else {
            Self { sign: 1.0, low, high }
        }
    }

    /// As the function [`quantiles`].
    pub fn quantiles(
        &self,
        isa: Isa,
        words: &mut [u64],
        probability: impl Fn(u64) -> f64 + Copy,
        scale: impl Fn(f64) -> f64 + Copy,
    ) {
        let &Self { sign, low, high } = self;
        let bounded = move |z: f64| scale(sign * z.min(high).max(low));
        if high < -UNDERFLOW {
            // This far out, `z² / 2` is as good as exponentially distributed.
            let mass = -libm::expm1((high - low) * (high + low) / 2.0);
            for word in words {
                let excess = -2.0 * libm::log1p(-mass * probability(*word));
                *word = bounded(-(high * high + excess).sqrt()).to_bits();
            }
            return;
        }
        let [from, to] = [low, high].map(|z| libm::erfc(-z * FRAC_1_SQRT_2) / 2.0);
        quantiles(isa, words, move |word| from + (to - from) * probability(word), bounded);
    }
}
