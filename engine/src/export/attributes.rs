//! How a model file spells the attributes of operators. No spelling here may ever change.

use devices::{
    Axes, ConvolutionPart, DType, Distribution, Divisor, Geometry, MAX_RANK, PoolKind, Real,
    Reduction, Scalar, Shape, Slide, Sliding, TensorType,
};
use formats::model::Attribute;
use ops::Span;
use smallvec::SmallVec;

pub trait Spelled: Sized {
    fn spell(&self) -> Attribute;

    /// `None` if no kernel could take what the file holds.
    fn parse(attribute: &Attribute) -> Option<Self>;
}

fn spelling(text: &str, ints: impl IntoIterator<Item = i64>, floats: &[Real]) -> Attribute {
    let (ints, floats) = (ints.into_iter().collect(), floats.iter().map(|real| real.0).collect());
    Attribute { name: String::new(), text: text.into(), ints, floats }
}

fn of_sizes(text: &str, sizes: impl IntoIterator<Item = usize>) -> Attribute {
    spelling(text, sizes.into_iter().map(|size| size as i64), &[])
}

fn sizes<C: FromIterator<usize>>(ints: &[i64]) -> Option<C> {
    ints.iter().map(|&int| usize::try_from(int).ok()).collect()
}

/// Each row has a type, how `$x` of that type is spelled, and how the attribute `$a` is parsed.
macro_rules! spelled {
    ($x:ident, $a:ident; $($type:ty: $spell:expr, $parse:expr;)+) => {$(
        impl Spelled for $type {
            fn spell(&self) -> Attribute {
                let $x = self;
                $spell
            }
            fn parse($a: &Attribute) -> Option<Self> {
                $parse
            }
        }
    )+};
}

spelled! {
    x, a;
    i64: spelling("", [*x], &[]), a.ints.first().copied();
    bool: i64::from(*x).spell(), i64::parse(a).map(|int| int != 0);
    usize: of_sizes("", [*x]), i64::parse(a)?.try_into().ok();
    Option<usize>: of_sizes("", *x), Some(sizes::<Shape>(&a.ints)?.first().copied());
    Real: spelling("", [], &[*x]), a.floats.first().copied().map(Real);
    [Real; 2]: spelling("", [], x), Some(<[f64; 2]>::try_from(&a.floats[..]).ok()?.map(Real));
    Shape: of_sizes("", x.iter().copied()), sizes(&a.ints);
    Axes: of_sizes("", x.iter()),
        a.ints.iter().all(|&axis| axis < MAX_RANK as i64).then(|| sizes(&a.ints))?;
    DType: spelling(&x.to_string(), [], &[]), DType::from_name(&a.text);
    TensorType: of_sizes(&x.dtype.to_string(), x.shape.iter().copied()),
        Some(TensorType { shape: Shape::parse(a)?, dtype: DType::parse(a)? });
}

macro_rules! named {
    ($($type:ident { $($variant:ident = $name:literal),+ })+) => {$(
        spelled! {
            x, a;
            $type: spelling(match x { $($type::$variant => $name),+ }, [], &[]),
                match a.text.as_str() { $($name => Some($type::$variant),)+ _ => None };
        }
    )+};
}

named! {
    Reduction { Sum = "sum", Prod = "product", Max = "max", Min = "min" }
    ConvolutionPart { Input = "input", Weight = "weight", Output = "output" }
}

impl Spelled for Scalar {
    fn spell(&self) -> Attribute {
        match *self {
            Self::Float(real) => spelling("float", [], &[real]),
            Self::UInt(int) => spelling("unsigned", [int.cast_signed()], &[]),
            other => spelling("int", [other.to_i64()], &[]),
        }
    }

    fn parse(a: &Attribute) -> Option<Self> {
        match a.text.as_str() {
            "float" => Real::parse(a).map(Self::Float),
            "unsigned" => i64::parse(a).map(|int| Self::UInt(int.cast_unsigned())),
            "int" => i64::parse(a).map(Self::Int),
            _ => None,
        }
    }
}

/// For each axis: the start, the count and the step.
impl Spelled for SmallVec<[Span; 2]> {
    fn spell(&self) -> Attribute {
        let ints = |span: &Span| [span.start as i64, span.count as i64, span.step as i64];
        spelling("", self.iter().flat_map(ints), &[])
    }

    fn parse(a: &Attribute) -> Option<Self> {
        let span = |ints: &[i64]| {
            let &[start, count, step] = ints else { return None };
            let (start, count) = (start.try_into().ok()?, count.try_into().ok()?);
            Some(Span { start, count, step: step.try_into().ok()? })
        };
        a.ints.chunks(3).map(span).collect()
    }
}

/// The offset, the sizes, then the strides.
impl Spelled for Geometry {
    fn spell(&self) -> Attribute {
        let mut attribute = of_sizes("", [self.offset].iter().chain(&self.shape).copied());
        attribute.ints.extend(self.strides.iter().map(|&stride| stride as i64));
        attribute
    }

    fn parse(a: &Attribute) -> Option<Self> {
        let (&offset, rest) = a.ints.split_first()?;
        let (shape, strides) = rest.split_at(rest.len() / 2);
        let mut ends = [offset; 2];
        for (&size, &stride) in shape.iter().zip(strides) {
            let end = &mut ends[usize::from(stride > 0)];
            *end = end.checked_add((size.max(1) - 1).checked_mul(stride)?)?;
        }
        let window = Self {
            offset: offset.try_into().ok()?,
            shape: sizes(shape)?,
            strides: strides.iter().map(|&stride| stride.try_into().ok()).collect::<Option<_>>()?,
        };
        TensorType::new(&window.shape, DType::Bool).check_size().ok()?;
        let is_sound = shape.len() == strides.len() && (ends[0] >= 0 || shape.contains(&0));
        is_sound.then_some(window)
    }
}

/// For the rows, then for the columns: the lengths of input and output, the window's size, the
/// stride, the dilation, and the padding before and after.
impl Spelled for Sliding {
    fn spell(&self) -> Attribute {
        let sizes = |s: &Slide| {
            [s.input, s.output, s.size, s.stride, s.dilation, s.padding[0], s.padding[1]]
        };
        of_sizes("", self.iter().flat_map(sizes))
    }

    fn parse(a: &Attribute) -> Option<Self> {
        let all: Vec<usize> = sizes(&a.ints)?;
        let slide = |sizes: &[usize]| {
            let &[input, output, size, stride, dilation, before, after] = sizes else {
                return None;
            };
            let slide = Slide { input, output, size, stride, dilation, padding: [before, after] };
            let is_sound = !sizes[..5].contains(&0)
                && sizes.iter().all(|&size| size <= usize::MAX >> (usize::BITS / 2 + 1))
                && slide.reach(output) < input + before + after + stride;
            is_sound.then_some(slide)
        };
        all.chunks(7).map(slide).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

/// A mean's int is 0 to count the taps inside, -1 to count the padding too, and else the divisor.
impl Spelled for PoolKind {
    fn spell(&self) -> Attribute {
        let mean = |text, divisor| {
            let int = match divisor {
                Divisor::Inside => 0,
                Divisor::Padded => -1,
                Divisor::Fixed(count) => count as i64,
            };
            spelling(text, [int], &[])
        };
        match *self {
            Self::Max => spelling("max", [], &[]),
            Self::MaxPosition => spelling("max position", [], &[]),
            Self::MaxSpread => spelling("max spread", [], &[]),
            Self::MaxPick => spelling("max pick", [], &[]),
            Self::Mean(divisor) => mean("mean", divisor),
            Self::MeanSpread(divisor) => mean("mean spread", divisor),
        }
    }

    fn parse(a: &Attribute) -> Option<Self> {
        let divisor = || match i64::parse(a)? {
            0 => Some(Divisor::Inside),
            -1 => Some(Divisor::Padded),
            _ => usize::parse(a).map(Divisor::Fixed),
        };
        Some(match a.text.as_str() {
            "max" => Self::Max,
            "max position" => Self::MaxPosition,
            "max spread" => Self::MaxSpread,
            "max pick" => Self::MaxPick,
            "mean" => Self::Mean(divisor()?),
            "mean spread" => Self::MeanSpread(divisor()?),
            _ => return None,
        })
    }
}

impl Spelled for Distribution {
    fn spell(&self) -> Attribute {
        match *self {
            Self::Uniform { low, high } => spelling("uniform", [], &[low, high]),
            Self::Normal { mean, sigma } => spelling("normal", [], &[mean, sigma]),
            Self::TruncatedNormal { mean, sigma, low, high } => {
                spelling("truncated normal", [], &[mean, sigma, low, high])
            }
            Self::Integers { low, high } => spelling("integers", [low, high], &[]),
        }
    }

    fn parse(a: &Attribute) -> Option<Self> {
        let reals: Vec<_> = a.floats.iter().copied().map(Real).collect();
        Some(match (a.text.as_str(), &reals[..], &a.ints[..]) {
            ("uniform", &[low, high], _) => Self::Uniform { low, high },
            ("normal", &[mean, sigma], _) => Self::Normal { mean, sigma },
            ("truncated normal", &[mean, sigma, low, high], _) => {
                Self::TruncatedNormal { mean, sigma, low, high }
            }
            ("integers", _, &[low, high]) => Self::Integers { low, high },
            _ => return None,
        })
    }
}
