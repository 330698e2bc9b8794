//! Reads requests, whose items are all [`Arg`]s, and turns those into what each call takes.

use std::path::PathBuf;

use engine::binding::{
    Arg, DType, Device, Result, Scalar, Session, Tensor, TensorType, bail, error,
};

use crate::{handles, host};

/// An empty vector that can take `count` items. Running out of memory is no reason to abort.
pub fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let refusal = |_| error!(Memory, "there is no room for the arguments of this call");
    items.try_reserve_exact(count).map_err(refusal)?;
    Ok(items)
}

/// Only the binding's own Python writes requests, so a malformed one is a bug, and panics.
pub struct Unpacker<'a> {
    session: &'a Session,
    rest: &'a [u8],
}

impl<'a> Unpacker<'a> {
    pub fn new(session: &'a Session, request: &'a [u8]) -> Self {
        Self { session, rest: request }
    }

    /// Frees the objects that Python has dropped, and reads the call's name and arguments.
    pub fn call(mut self) -> Result<(&'a str, Vec<Arg>)> {
        while self.bytes() == *b"x" {
            handles::take(u64::from_le_bytes(self.bytes()));
        }
        let (name, mut args) = (self.text(), Vec::new());
        while !self.rest.is_empty() {
            args.push(self.arg()?);
        }
        Ok((name, args))
    }

    fn arg(&mut self) -> Result<Arg> {
        let [letter] = self.bytes();
        Ok(match letter {
            b't' => Arg::Tensor(handles::tensor(u64::from_le_bytes(self.bytes()))?),
            b'N' => Arg::None,
            b'T' | b'F' => Arg::Scalar(Scalar::Bool(letter == b'T')),
            b'i' => Arg::Scalar(Scalar::Int(i64::from_le_bytes(self.bytes()))),
            b'u' => Arg::Scalar(Scalar::UInt(u64::from_le_bytes(self.bytes()))),
            b'f' => Arg::Scalar(f64::from_le_bytes(self.bytes()).into()),
            b'd' => Arg::DType(DType::ALL[usize::from(self.bytes::<1>()[0])]),
            b's' => Arg::Text(self.text().into()),
            b'.' => Arg::Ellipsis,
            b':' => {
                let (start, stop, step) = FromArg::from_arg(self.arg()?)?;
                Arg::Slice(Box::new([start, stop, step]))
            }
            b'(' => {
                let count = usize::from_le_bytes(self.bytes());
                let mut items = with_room(count)?;
                for _ in 0..count {
                    items.push(self.arg()?);
                }
                Arg::List(items)
            }
            b'a' => Arg::Tensor(self.array()?),
            _ => panic!("a request holds an item of the unknown kind {letter}"),
        })
    }

    /// A copy of a contiguous array that lies in Python's memory.
    fn array(&mut self) -> Result<Tensor> {
        let (dtype, shape, address): (_, Vec<_>, _) = FromArg::from_arg(self.arg()?)?;
        let ty = TensorType::new(&shape, dtype);
        let array = self.session.machine().empty(&ty, Device::Cpu)?;
        // SAFETY: the array is new, so nothing else reaches the bytes that its type takes.
        let target = unsafe { std::slice::from_raw_parts_mut(array.buffer().start(), ty.bytes()) };
        host::bridge().pull(address, target);
        Ok(Tensor::root(self.session.value(array)))
    }

    fn text(&mut self) -> &'a str {
        let length = usize::from_le_bytes(self.bytes());
        let text = self.rest.split_off(..length).expect("a request holds whole items");
        str::from_utf8(text).expect("Python encodes text as UTF-8")
    }

    fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let (bytes, rest) = self.rest.split_first_chunk().expect("a request holds whole items");
        self.rest = rest;
        *bytes
    }
}

pub trait FromArg: Sized {
    fn from_arg(arg: Arg) -> Result<Self>;
}

macro_rules! from_arg {
    ($($type:ty, $wanted:literal: $pattern:pat => $value:expr;)+) => {$(
        impl FromArg for $type {
            fn from_arg(arg: Arg) -> Result<Self> {
                match arg {
                    $pattern => $value,
                    other => bail!(Type, "{} is wanted here, not {}", $wanted, other.kind()),
                }
            }
        }
    )+};
}

from_arg! {
    Tensor, "a tensor": Arg::Tensor(tensor) => Ok(tensor);
    DType, "a dtype": Arg::DType(dtype) => Ok(dtype);
    String, "a string": Arg::Text(text) => Ok(text);
    PathBuf, "a path": Arg::Text(text) => Ok(text.into());
    bool, "a bool": Arg::Scalar(Scalar::Bool(flag)) => Ok(flag);
    f64, "a number": Arg::Scalar(number) => Ok(number.to_f64());
    i64, "an int": Arg::Scalar(number) => whole(number);
    u64, "an int": Arg::Scalar(number) => whole(number);
    usize, "an int": Arg::Scalar(number) => whole(number);
    u8, "an int": Arg::Scalar(number) => whole(number);
    u32, "an int": Arg::Scalar(number) => whole(number);
}

fn whole<T: TryFrom<i128>>(number: Scalar) -> Result<T> {
    let int = match number {
        Scalar::Bool(flag) => i128::from(flag),
        Scalar::Int(int) => int.into(),
        Scalar::UInt(int) => int.into(),
        Scalar::Float(_) => bail!(Type, "an int is wanted here, not a float"),
    };
    T::try_from(int).map_err(|_| error!(Value, "{int} is out of range here"))
}

impl FromArg for Arg {
    fn from_arg(arg: Arg) -> Result<Self> {
        Ok(arg)
    }
}

impl<T: FromArg> FromArg for Option<T> {
    fn from_arg(arg: Arg) -> Result<Self> {
        if matches!(arg, Arg::None) { Ok(None) } else { T::from_arg(arg).map(Some) }
    }
}

impl<T: FromArg> FromArg for Vec<T> {
    fn from_arg(arg: Arg) -> Result<Self> {
        match arg {
            Arg::List(items) => items.into_iter().map(T::from_arg).collect(),
            other => bail!(Type, "a sequence is wanted here, not {}", other.kind()),
        }
    }
}

/// Exactly `N` arguments.
pub fn exactly<const N: usize>(args: Vec<Arg>) -> Result<[Arg; N]> {
    args.try_into()
        .map_err(|args: Vec<_>| error!(Type, "{N} items are wanted here, not {}", args.len()))
}

impl<A: FromArg, B: FromArg> FromArg for (A, B) {
    fn from_arg(arg: Arg) -> Result<Self> {
        let [a, b] = exactly(Vec::from_arg(arg)?)?;
        Ok((A::from_arg(a)?, B::from_arg(b)?))
    }
}

impl<A: FromArg, B: FromArg, C: FromArg> FromArg for (A, B, C) {
    fn from_arg(arg: Arg) -> Result<Self> {
        let [a, b, c] = exactly(Vec::from_arg(arg)?)?;
        Ok((A::from_arg(a)?, B::from_arg(b)?, C::from_arg(c)?))
    }
}
