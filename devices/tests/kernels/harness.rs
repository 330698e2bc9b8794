//! Makes awkward operands, and runs a kernel on each instruction set with one thread and three.

use std::sync::LazyLock;

use fastrand::Rng;
use sporeling_devices::*;

/// An operation and its reference.
pub type Formula<T> = (Unary, fn(T) -> T);

pub const FLOATS: [DType; 4] = [DType::Float16, DType::BFloat16, DType::Float32, DType::Float64];

/// For each instruction set that the processor has, a machine with one thread and one with three.
pub static MACHINES: LazyLock<Vec<[Machine; 2]>> = LazyLock::new(|| {
    let with_limit = |limit| {
        // SAFETY: these tests reach the environment only through `std`, which locks it.
        unsafe { std::env::set_var("SPORELING_MAX_ISA", limit) };
        (cpu::instruction_set() == limit)
            .then(|| [1, 3].map(|threads| Machine::new(threads, 1 << 32)))
    };
    ["baseline", "avx2", "avx512"].into_iter().filter_map(with_limit).collect()
});

pub fn machine() -> &'static Machine {
    &MACHINES[0][0]
}

pub fn cast(value: Scalar, dtype: DType) -> Scalar {
    with_element!(dtype, T => T::from_scalar(value).to_scalar())
}

pub fn integer(value: Scalar) -> i128 {
    if let Scalar::UInt(value) = value { value.into() } else { value.to_i64().into() }
}

pub fn wrapped(value: i128) -> Scalar {
    Scalar::Int(value as i64)
}

pub fn values(array: &Array) -> Vec<Scalar> {
    array.scalars().collect()
}

pub fn floats(array: &Array) -> Vec<f64> {
    array.scalars().map(Scalar::to_f64).collect()
}

pub fn broadcast(array: &Array, shape: &[usize]) -> Vec<Scalar> {
    values(&array.view(array.geometry().broadcast(shape)))
}

pub fn dense(shape: &[usize], dtype: DType, value: impl FnMut(usize) -> Scalar) -> Array {
    let ty = TensorType::new(shape, dtype);
    machine().collect(&ty, &(0..ty.count()).map(value).collect::<Vec<_>>()).unwrap()
}

/// The number of elements before, along and after `axis`.
pub fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

/// Mostly small, at times empty, and at times large enough for tiles and threads.
pub fn shape(rng: &mut Rng, least_rank: usize) -> Vec<usize> {
    let rank = rng.usize(least_rank..=5);
    let size = |rng: &mut Rng| if rng.u8(..25) == 0 { 0 } else { rng.usize(1..5) };
    let mut shape: Vec<usize> = (0..rank).map(|_| size(rng)).collect();
    let limit = [0, 0, 0, 0, 300, 300, 3000, 3000, 3000, 70_000][rng.usize(..10)];
    for _ in 0..rank.min(2) {
        let room = limit / shape.iter().map(|&size| size.max(1)).product::<usize>();
        let factor = if rng.bool() { room.isqrt() } else { room };
        shape[rng.usize(..rank)] *= rng.usize(factor / 2..=factor).max(1);
    }
    shape
}

/// A shape that broadcasts to `shape`.
pub fn narrower(rng: &mut Rng, shape: &[usize]) -> Vec<usize> {
    if rng.bool() {
        return shape.to_vec();
    }
    let kept = &shape[rng.usize(..=shape.len())..];
    kept.iter().map(|&size| if rng.u8(..3) == 0 { 1 } else { size }).collect()
}

/// A view that may be offset, stepped, reversed and permuted, and the size of its buffer.
pub fn layout(rng: &mut Rng, shape: &[usize]) -> (Geometry, usize) {
    let (rank, plain) = (shape.len(), rng.u8(..3) == 0);
    let mut order: Vec<usize> = (0..rank).collect();
    if !plain && rng.bool() {
        rng.shuffle(&mut order);
    }
    let mut view = Geometry { offset: rng.usize(..3), ..Geometry::contiguous(shape) };
    let mut extent = 1;
    for &axis in order.iter().rev() {
        let step = if plain { 1 } else { [1, 1, 1, 1, 1, 2, -1][rng.usize(..7)] };
        view.strides[axis] = step * extent as isize;
        view.offset += if step < 0 { shape[axis].saturating_sub(1) * extent } else { 0 };
        extent *=
            shape[axis].max(1) * step.unsigned_abs() + usize::from(!plain && rng.u8(..5) == 0);
    }
    (view, extent + 2)
}

/// An input in any layout, which may repeat elements too.
pub fn strided(
    rng: &mut Rng,
    shape: &[usize],
    dtype: DType,
    value: &dyn Fn(&mut Rng) -> Scalar,
) -> Array {
    let stored = if rng.u8(..4) == 0 { narrower(rng, shape) } else { shape.to_vec() };
    let (view, extent) = layout(rng, &stored);
    dense(&[extent], dtype, |_| value(rng)).view(view.broadcast(shape))
}

/// An input of small numbers whose sums and products are exact.
pub fn tame(rng: &mut Rng, shape: &[usize], dtype: DType) -> Array {
    let unit = if dtype.is_float() { 0.25 } else { 1.0 };
    strided(rng, shape, dtype, &|rng| (f64::from(rng.i8(-4..=4)) * unit).into())
}

/// An input with zeros, extremes and NaN among its elements.
pub fn wild(rng: &mut Rng, shape: &[usize], dtype: DType) -> Array {
    const SPECIAL: [f64; 9] =
        [0.0, -0.0, 0.5, 2.5, 1e-40, 1e30, f64::INFINITY, -f64::INFINITY, f64::NAN];
    strided(rng, shape, dtype, &|rng| match (dtype.is_float(), rng.u8(..8)) {
        (true, 0) => SPECIAL[rng.usize(..SPECIAL.len())].into(),
        (true, 1..5) => (rng.f64() * 12.0 - 6.0).into(),
        (false, 0) => Scalar::Int(1 << (8 * dtype.size() - 1)),
        (false, 1) => Scalar::Int(rng.i64(..)),
        _ => Scalar::Int(rng.i64(-3..=3)),
    })
}

/// A contiguous output that starts inside its buffer and holds garbage.
pub fn output(shape: &[usize], dtype: DType) -> Array {
    let count = shape.iter().product::<usize>();
    let whole = machine().empty(&TensorType::new(&[count + 2], dtype), Device::Cpu).unwrap();
    // SAFETY: the buffer is new.
    unsafe { whole.buffer().start().write_bytes(0xff, whole.buffer().bytes()) };
    whole.view(Geometry { offset: 1, ..Geometry::contiguous(shape) })
}

pub fn launch(
    machine: &Machine,
    kernel: &Kernel,
    inputs: &[&Array],
    outputs: &[&Array],
) -> Result<()> {
    let [inputs, outputs] =
        [inputs, outputs].map(|all| all.iter().map(|x| x.operand()).collect::<Vec<_>>());
    machine.launch(kernel, &inputs, &outputs)
}

/// The kernel's result on each instruction set. Threads must not change it, and the kernel must
/// leave the output's neighbours alone.
pub fn results(kernel: &Kernel, inputs: &[&Array], shape: &[usize], dtype: DType) -> Vec<Array> {
    let run = |machine: &Machine| {
        let out = output(shape, dtype);
        launch(machine, kernel, inputs, &[&out]).unwrap();
        // SAFETY: nothing else refers to the buffer.
        let bytes =
            unsafe { std::slice::from_raw_parts(out.buffer().start(), out.buffer().bytes()) };
        let mut guards = bytes[..dtype.size()].iter().chain(&bytes[bytes.len() - dtype.size()..]);
        assert!(guards.all(|&byte| byte == 0xff), "{kernel:?} wrote outside its output");
        out
    };
    let on_both = |[one, three]: &[Machine; 2]| {
        let (alone, shared) = (run(one), run(three));
        assert_close(&shared, &values(&alone), EXACT, &("threads", kernel, inputs));
        alone
    };
    MACHINES.iter().map(on_both).collect()
}

/// How far a float may be off: in units of its type's precision, times `max(|expected|, floor)`.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub units: f64,
    pub floor: f64,
}

pub const EXACT: Tolerance = Tolerance { units: 0.0, floor: 0.0 };

pub fn assert_close(
    got: &Array,
    expected: &[Scalar],
    tolerance: Tolerance,
    context: &dyn std::fmt::Debug,
) {
    let dtype = got.dtype();
    assert_eq!(got.geometry().count(), expected.len(), "{context:?}");
    let (epsilon, smallest) = match dtype {
        DType::Float16 => (f16::EPSILON.to_f64(), f16::MIN_POSITIVE.to_f64()),
        DType::BFloat16 => (bf16::EPSILON.to_f64(), bf16::MIN_POSITIVE.to_f64()),
        DType::Float32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    // A 16-bit result is rounded once, so it is never more than a unit off.
    let units = if dtype.size() == 2 { tolerance.units.min(1.0) } else { tolerance.units };
    for (index, (got, &expected)) in got.scalars().zip(expected).enumerate() {
        let expected = cast(expected, dtype);
        let (a, b) = (got.to_f64(), expected.to_f64());
        let allowed = units * epsilon * b.abs().max(tolerance.floor).max(smallest);
        let close = a == b || a.is_nan() && b.is_nan() || b.is_finite() && (a - b).abs() <= allowed;
        let agrees = if dtype.is_float() { close } else { got == expected };
        assert!(agrees, "element {index} is {got:?}, not {expected:?}, for {context:?}");
    }
}

pub fn check(
    kernel: &Kernel,
    inputs: &[&Array],
    (shape, dtype): (&[usize], DType),
    expected: &[Scalar],
    tolerance: Tolerance,
) {
    let layouts: Vec<_> = inputs.iter().map(|input| (input.dtype(), input.geometry())).collect();
    for result in results(kernel, inputs, shape, dtype) {
        assert_close(&result, expected, tolerance, &(kernel, &layouts));
    }
}

/// Calls `case` several times for each type.
pub fn cases(dtypes: &[DType], rounds: usize, mut case: impl FnMut(&mut Rng, DType)) {
    let mut rng = Rng::with_seed(7);
    for &dtype in dtypes {
        (0..rounds).for_each(|_| case(&mut rng, dtype));
    }
}
