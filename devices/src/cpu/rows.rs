//! Row functions: one operation, on one working type, over contiguous elements.

use std::sync::atomic::{Ordering, compiler_fence};

use super::isa::vectorize;
use super::memory::{Address, with_bits};
use super::number::{Float, Integer, Number};
use super::{Isa, math};
use crate::{Binary, Bool, DType, Unary};

/// Takes the addresses of the inputs, then of the output, and a count of elements.
///
/// # Safety
/// Each address must hold that many elements of its type. The output may be an input itself, but
/// must not overlap one otherwise.
pub type Row = unsafe fn(Isa, &[Address], usize);

/// Elements that are all read before any is written, which lets a row vectorise in place.
const BLOCK: usize = 16;

/// Costs nothing, but stops the compiler from vectorising across the rounds of the enclosing loop.
/// Where each round is a vector already, that would gather its lanes one by one.
#[inline(always)]
pub fn keep_loop() {
    compiler_fence(Ordering::SeqCst);
}

/// Sets element `i` of each output to its part of `element(i)`, for each `i` below `count`.
///
/// # Safety
/// Each output must have room for `count` elements.
#[inline(always)]
pub unsafe fn generate<T: Copy + Default, const N: usize>(
    isa: Isa,
    outputs: [Address; N],
    count: usize,
    element: impl Fn(usize) -> [T; N],
) {
    for start in (0..count / BLOCK).map(|block| block * BLOCK) {
        keep_loop();
        for line in (0..BLOCK * size_of::<T>()).step_by(64) {
            outputs
                .iter()
                .for_each(|to| to.skip_bytes(start * size_of::<T>() + line + isa.ahead).fetch());
        }
        let mut blocks = [[T::default(); BLOCK]; N];
        for lane in 0..BLOCK {
            for (block, value) in blocks.iter_mut().zip(element(start + lane)) {
                block[lane] = value;
            }
        }
        for (output, block) in outputs.iter().zip(blocks) {
            // SAFETY: the block ends at or before `count`.
            unsafe { output.cast::<T>().add(start).cast::<[T; BLOCK]>().write(block) };
        }
    }
    for index in (0..count % BLOCK).map(|lane| count / BLOCK * BLOCK + lane) {
        keep_loop();
        for (output, value) in outputs.iter().zip(element(index)) {
            // SAFETY: the index is below `count`.
            unsafe { output.set(index, value) };
        }
    }
}

/// Replaces each element by `new` of it.
#[inline(always)]
pub fn replace<T: Copy + Default>(isa: Isa, elements: &mut [T], new: impl Fn(T) -> T) {
    let (first, count) = (Address::new(elements.as_mut_ptr()), elements.len());
    // SAFETY: the slice holds `count` elements.
    vectorize!(isa, |_| unsafe {
        generate(
            isa,
            [first],
            count,
            #[inline(always)]
            |index| [new(first.get(index))],
        )
    });
}

/// Makes a [`Row`] from a formula for one element. A `scalar` formula calls the system's maths
/// library or divides integers, and so has nothing to gain from vector instructions.
macro_rules! row {
    (scalar |$($x:ident: $type:ty),+| $body:expr) => {
        |_, addresses: &[Address], count| {
            let &[$($x,)+ out] = addresses else { unreachable!() };
            for index in 0..count {
                // SAFETY: a row's caller vouches for `count` elements at each address.
                let ($($x,)+) = unsafe { ($($x.get::<$type>(index),)+) };
                let value = $body;
                // SAFETY: as above.
                unsafe { out.set(index, value) };
            }
        }
    };
    (|$($x:ident: $type:ty),+| $body:expr) => { row!(_, |$($x: $type),+| $body) };
    ($fma:pat_param, |$($x:ident: $type:ty),+| $body:expr) => {
        |isa: Isa, addresses: &[Address], count| {
            let &[$($x,)+ out] = addresses else { unreachable!() };
            // SAFETY: a row's caller vouches for `count` elements at each address.
            vectorize!(isa, |$fma| unsafe {
                generate(isa, [out], count, #[inline(always)] |index| {
                    $(let $x = $x.get::<$type>(index);)+
                    [$body]
                })
            })
        }
    };
}
pub(super) use row;

/// The row for `op` on `dtype`, if there is one. Only working types have all of theirs.
#[inline]
pub fn unary(op: Unary, dtype: DType) -> Option<Row> {
    match dtype {
        DType::Float32 => unary_f32(op),
        DType::Float64 => unary_f64(op),
        DType::Int32 => unary_integer::<i32>(op),
        DType::Int64 => unary_integer::<i64>(op),
        DType::UInt64 => unary_integer::<u64>(op),
        DType::Bool if op == Unary::Not => Some(row!(|x: u8| flag(x == 0))),
        _ => None,
    }
}

/// The row for `op` on `dtype`, if there is one. Only working types have all of theirs.
#[inline]
pub fn binary(op: Binary, dtype: DType) -> Option<Row> {
    match (dtype, op) {
        (DType::Float32, Binary::Atan2) => Some(row!(scalar |a: f32, b: f32| a.atan2(b))),
        (DType::Float64, Binary::Atan2) => Some(row!(scalar |a: f64, b: f64| a.atan2(b))),
        (DType::Float32, _) => binary_float::<f32>(op),
        (DType::Float64, _) => binary_float::<f64>(op),
        (DType::Int32, _) => binary_integer::<i32>(op),
        (DType::Int64, _) => binary_integer::<i64>(op),
        (DType::UInt64, _) => binary_integer::<u64>(op),
        (DType::Bool, Binary::And) => Some(row!(|a: u8, b: u8| flag((a != 0) & (b != 0)))),
        (DType::Bool, Binary::Or) => Some(row!(|a: u8, b: u8| flag(a | b != 0))),
        (DType::Bool, Binary::Xor) => Some(row!(|a: u8, b: u8| flag((a != 0) ^ (b != 0)))),
        _ => None,
    }
}

/// Takes a row of booleans, then two of `dtype`, which may be any type.
pub fn select(dtype: DType) -> Row {
    with_bits!(dtype, T => row!(|holds: u8, a: T, b: T| if holds != 0 { a } else { b }))
}

/// Takes the addresses of adjacent rows, of a number for each, and of the output; then how many
/// rows there are and how long each is. It is otherwise like a [`Row`].
pub type ByRows = unsafe fn(Isa, [Address; 3], usize, usize);

/// The commonest ways to combine rows with a number each, which then need not be spread out first.
/// With `swapped`, the number is the first operand.
pub fn by_rows(op: Binary, dtype: DType, swapped: bool) -> Option<ByRows> {
    macro_rules! by_rows {
        ($combine:expr) => {
            // SAFETY: the caller of a `ByRows` vouches for its addresses.
            |isa, at, count, length| unsafe {
                combine_rows::<f32>(isa, at, count, length, $combine)
            }
        };
    }
    Some(match (op, swapped) {
        _ if dtype != DType::Float32 => return None,
        (Binary::Add, _) => by_rows!(|x, number| x + number),
        (Binary::Mul, _) => by_rows!(|x, number| x * number),
        (Binary::Sub, false) => by_rows!(|x, number| x - number),
        (Binary::Sub, true) => by_rows!(|x, number| number - x),
        (Binary::Div, false) => by_rows!(|x, number| x / number),
        _ => return None,
    })
}

/// # Safety
/// As for a [`ByRows`].
pub unsafe fn combine_rows<T: Float>(
    isa: Isa,
    [x, per_row, out]: [Address; 3],
    count: usize,
    length: usize,
    combine: impl Fn(T, T) -> T,
) {
    // SAFETY: the caller's promise.
    vectorize!(isa, |_| unsafe {
        for row in 0..count {
            let [x, out] = [x, out].map(|first| first.skip(row * length, T::DTYPE));
            let value = per_row.get(row);
            generate(isa, [out], length, |index| [combine(x.get(index), value)]);
        }
    });
}

#[inline(always)]
fn flag(value: bool) -> Bool {
    Bool(value.into())
}

fn unary_f32(op: Unary) -> Option<Row> {
    Some(match op {
        Unary::Exp => row!(fma, |x: f32| math::exp(fma, x)),
        Unary::Log => row!(fma, |x: f32| math::log(fma, x)),
        Unary::Tanh => row!(fma, |x: f32| math::tanh(fma, x)),
        Unary::Sigmoid => row!(fma, |x: f32| math::sigmoid(fma, x)),
        Unary::Erf => row!(fma, |x: f32| math::erf(fma, x)),
        _ => return unary_float::<f32>(op),
    })
}

fn unary_f64(op: Unary) -> Option<Row> {
    Some(match op {
        Unary::Exp => row!(scalar |x: f64| x.exp()),
        Unary::Log => row!(scalar |x: f64| x.ln()),
        Unary::Tanh => row!(scalar |x: f64| x.tanh()),
        Unary::Sigmoid => row!(scalar |x: f64| {
            let small = (-x.abs()).exp();
            (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
        }),
        Unary::Erf => row!(scalar |x: f64| libm::erf(x)),
        _ => return unary_float::<f64>(op),
    })
}

#[inline]
fn unary_float<T: Float>(op: Unary) -> Option<Row> {
    macro_rules! in_f64 {
        ($($variant:ident $name:literal $c_name:ident $function:path;)+) => {
            match op {
                $(Unary::$variant => return Some(row!(scalar |x: T| T::narrow($function(x.widen())))),)+
                _ => {}
            }
        };
    }
    crate::library_functions!(in_f64);
    Some(match op {
        Unary::Reciprocal => row!(|x: T| T::ONE / x),
        Unary::Sqrt => row!(|x: T| x.sqrt()),
        Unary::Rsqrt => row!(|x: T| T::ONE / x.sqrt()),
        Unary::Floor => row!(|x: T| x.floor()),
        Unary::Ceil => row!(|x: T| x.ceil()),
        Unary::Trunc => row!(|x: T| x.trunc()),
        Unary::Round => row!(|x: T| x.round_ties_even()),
        Unary::IsNan => row!(|x: T| flag(x.is_nan())),
        Unary::IsInf => row!(|x: T| flag(x.magnitude() == T::INFINITY)),
        Unary::IsFinite => row!(|x: T| flag(x.magnitude() < T::INFINITY)),
        _ => return unary_number::<T>(op),
    })
}

fn unary_integer<T: Integer>(op: Unary) -> Option<Row> {
    if op == Unary::Not { Some(row!(|x: T| !x)) } else { unary_number::<T>(op) }
}

#[inline]
fn unary_number<T: Number>(op: Unary) -> Option<Row> {
    Some(match op {
        Unary::Neg => row!(|x: T| x.negated()),
        Unary::Abs => row!(|x: T| x.magnitude()),
        Unary::Sign => row!(|x: T| x.sign()),
        Unary::Square => row!(|x: T| x.times(x)),
        Unary::Relu => row!(|x: T| if x <= T::ZERO { T::ZERO } else { x }),
        _ => return None,
    })
}

#[inline]
fn binary_float<T: Float>(op: Binary) -> Option<Row> {
    match op {
        Binary::Div => Some(row!(|a: T, b: T| a.over(b))),
        Binary::Pow => Some(power::<T>),
        _ => binary_number::<T>(op),
    }
}

/// A [`Row`] that vectorises squares and cubes, which are most of the powers that networks take.
unsafe fn power<T: Float>(isa: Isa, addresses: &[Address], count: usize) {
    // SAFETY: a row's caller vouches for `count` elements at each address.
    let exponents = unsafe { std::slice::from_raw_parts(addresses[1].cast::<T>(), count) };
    let all =
        |value| vectorize!(isa, |_| exponents.iter().fold(true, |all, &b| all & (b == value)));
    let row: Row = match exponents.first().filter(|&&first| all(first)).map(|first| first.widen()) {
        Some(2.0) => row!(|a: T, _b: T| a.power(T::narrow(2.0))),
        Some(3.0) => row!(|a: T, _b: T| a.power(T::narrow(3.0))),
        _ => row!(scalar |a: T, b: T| a.power(b)),
    };
    // SAFETY: as above.
    unsafe { row(isa, addresses, count) }
}

fn binary_integer<T: Integer>(op: Binary) -> Option<Row> {
    Some(match op {
        Binary::Div => row!(scalar |a: T, b: T| a.over(b)),
        Binary::Pow => row!(scalar |a: T, b: T| a.power(b)),
        Binary::And => row!(|a: T, b: T| a & b),
        Binary::Or => row!(|a: T, b: T| a | b),
        Binary::Xor => row!(|a: T, b: T| a ^ b),
        _ => return binary_number::<T>(op),
    })
}

#[inline]
fn binary_number<T: Number>(op: Binary) -> Option<Row> {
    Some(match op {
        Binary::Add => row!(|a: T, b: T| a.plus(b)),
        Binary::Sub => row!(|a: T, b: T| a.minus(b)),
        Binary::Mul => row!(|a: T, b: T| a.times(b)),
        Binary::FloorDiv => row!(scalar |a: T, b: T| a.floor_over(b)),
        Binary::Mod => row!(scalar |a: T, b: T| a.remainder(b)),
        Binary::FloorMod => row!(scalar |a: T, b: T| a.floor_remainder(b)),
        Binary::Maximum => row!(|a: T, b: T| a.larger(b)),
        Binary::Minimum => row!(|a: T, b: T| a.smaller(b)),
        Binary::ReluGrad => row!(|a: T, b: T| if b > T::ZERO { a } else { T::ZERO }),
        Binary::Equal => row!(|a: T, b: T| flag(a == b)),
        Binary::NotEqual => row!(|a: T, b: T| flag(a != b)),
        Binary::Less => row!(|a: T, b: T| flag(a < b)),
        Binary::LessEqual => row!(|a: T, b: T| flag(a <= b)),
        Binary::Greater => row!(|a: T, b: T| flag(a > b)),
        Binary::GreaterEqual => row!(|a: T, b: T| flag(a >= b)),
        _ => return None,
    })
}
