//! Writes replies. Each item is a letter and then little-endian data, as `_wire.py` lists them.

use engine::binding::{Arg, Array, DType, Scalar, Tensor};

use crate::handles::{self, Handle, Object};
use crate::host::Lent;

#[derive(Default)]
pub struct Packer(Vec<u8>);

impl Packer {
    /// A reply whose item is to be raised.
    pub fn failure() -> Self {
        Self(vec![b'!'])
    }

    /// Stands for a reply that is too long for the mailbox.
    pub fn elsewhere(&mut self, handle: Handle, length: usize) {
        self.item(b'>', &[]);
        (handle, length).pack(self);
    }

    /// Follows the reply's item, to say that the engine has let go of an object of Python's.
    pub fn release(&mut self, key: u64) {
        self.item(b'x', &key.to_le_bytes());
    }

    /// The handle of a tensor, or zero for `None`, if the reply is nothing more.
    pub fn as_number(&self) -> Option<u64> {
        match &self.0[..] {
            [b'N'] => Some(0),
            [b't', handle @ ..] => handle.try_into().ok().map(u64::from_le_bytes),
            _ => None,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    fn item(&mut self, letter: u8, data: &[u8]) {
        self.0.push(letter);
        self.0.extend_from_slice(data);
    }

    fn counted(&mut self, letter: u8, count: usize) {
        self.item(letter, &count.to_le_bytes());
    }

    fn sequence<T: Pack>(&mut self, letter: u8, items: Vec<T>) {
        self.counted(letter, items.len());
        items.into_iter().for_each(|item| item.pack(self));
    }
}

pub trait Pack {
    fn pack(self, packer: &mut Packer);
}

/// Python's `bytes`, where a plain `Vec` is a list.
pub struct Bytes(pub Vec<u8>);

/// Python's `tuple`, of any length.
pub struct Tuple<T>(pub Vec<T>);

/// The result of a function, which may be the object that was its first argument.
pub enum Given {
    Target,
    New(Arg),
}

/// A contiguous array, of a type that NumPy has.
pub struct Elements(pub Array);

macro_rules! pack {
    ($($type:ty: |$value:pat_param, $packer:ident| $body:expr;)+) => {$(
        impl Pack for $type {
            fn pack(self, $packer: &mut Packer) {
                let $value = self;
                $body
            }
        }
    )+};
}

pack! {
    (): |(), packer| packer.item(b'N', &[]);
    bool: |flag, packer| packer.item(if flag { b'T' } else { b'F' }, &[]);
    i64: |int, packer| packer.item(b'i', &int.to_le_bytes());
    u64: |int, packer| packer.item(b'u', &int.to_le_bytes());
    isize: |int, packer| (int as i64).pack(packer);
    usize: |int, packer| (int as u64).pack(packer);
    u32: |int, packer| u64::from(int).pack(packer);
    String: |text, packer| text.as_str().pack(packer);
    &str: |text, packer| {
        packer.counted(b's', text.len());
        packer.0.extend_from_slice(text.as_bytes())
    };
    Bytes: |Bytes(bytes), packer| {
        packer.counted(b'b', bytes.len());
        packer.0.extend(bytes)
    };
    DType: |dtype, packer| packer.item(b'd', &[dtype as u8]);
    Tensor: |tensor, packer| {
        packer.item(b't', &handles::hold(Object::Tensor(tensor)).to_le_bytes())
    };
    Elements: |Elements(array), packer| {
        packer.item(b'a', &[]);
        (array.dtype(), array.shape().to_vec(), handles::hold(Object::Array(array))).pack(packer)
    };
    &Lent: |lent, packer| packer.item(b'o', &lent.key().to_le_bytes());
    Scalar: |number, packer| match number {
        Scalar::Bool(flag) => flag.pack(packer),
        Scalar::Int(int) => int.pack(packer),
        Scalar::UInt(int) => int.pack(packer),
        Scalar::Float(real) => packer.item(b'f', &real.0.to_le_bytes()),
    };
    Arg: |arg, packer| match arg {
        Arg::Tensor(tensor) => tensor.pack(packer),
        Arg::Scalar(number) => number.pack(packer),
        Arg::DType(dtype) => dtype.pack(packer),
        Arg::Text(text) => text.pack(packer),
        Arg::List(items) => Tuple(items).pack(packer),
        Arg::None | Arg::Slice(_) | Arg::Ellipsis => ().pack(packer),
    };
    Given: |given, packer| match given {
        Given::Target => packer.item(b'=', &[]),
        Given::New(arg) => arg.pack(packer),
    };
    std::sync::Arc<Lent>: |lent, packer| (&*lent).pack(packer);
    Packer: |Packer(bytes), packer| packer.0.extend(bytes);
}

impl<T: Pack> Pack for Option<T> {
    fn pack(self, packer: &mut Packer) {
        match self {
            Some(value) => value.pack(packer),
            None => ().pack(packer),
        }
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn pack(self, packer: &mut Packer) {
        packer.sequence(b'[', self);
    }
}

impl<T: Pack> Pack for Tuple<T> {
    fn pack(self, packer: &mut Packer) {
        packer.sequence(b'(', self.0);
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),+))+) => {$(
        impl<$($part: Pack),+> Pack for ($($part,)+) {
            fn pack(self, packer: &mut Packer) {
                packer.counted(b'(', [$($at),+].len());
                $(self.$at.pack(packer);)+
            }
        }
    )+};
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
