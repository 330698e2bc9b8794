//! Which of a call's tensors share elements, as far as a program depends on that.
//!
//! Tensors that are only read may lie anywhere. Those in the same base as one that is written or
//! differentiated must lie as they did when the function was traced.

use devices::{Geometry, TensorType};
use eager::Tensor;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Read,
    /// Its gradient is asked for as a weight's.
    Watched,
    Written,
    /// It is an argument that the graph reaches through its base.
    Joined {
        is_written: bool,
    },
}

pub struct Sharing {
    arguments: Vec<Usage>,
    /// By address.
    captured: FxHashMap<usize, (Tensor, Usage)>,
    written: Vec<Tensor>,
    /// Whether anything is more than read.
    matters: bool,
    ties: Vec<Tie>,
}

/// How an argument lies in a base that it shares.
#[derive(PartialEq)]
struct Tie {
    argument: usize,
    /// The first argument in that base.
    first: usize,
    /// The base's address, if the function also reaches it by itself.
    captured: Option<usize>,
    window: Option<Geometry>,
    base: TensorType,
}

impl Usage {
    fn writes(self) -> bool {
        matches!(self, Self::Written | Self::Joined { is_written: true })
    }
}

impl Sharing {
    pub fn new(arguments: Vec<(Tensor, Usage)>, captured: Vec<(Tensor, Usage)>) -> Self {
        let matters = arguments.iter().chain(&captured).any(|(_, usage)| *usage != Usage::Read);
        let written = captured.iter().filter(|(_, usage)| usage.writes());
        let written = written.map(|(tensor, _)| tensor.clone()).collect();
        let (tensors, arguments): (Vec<_>, _) = arguments.into_iter().unzip();
        let captured = captured.into_iter().map(|held| (held.0.address(), held)).collect();
        let mut sharing = Self { arguments, captured, written, matters, ties: Vec::new() };
        sharing.ties = sharing.ties_of(&tensors);
        sharing
    }

    /// Whether the program is right for these arguments.
    #[inline]
    pub fn fits(&self, arguments: &[Tensor]) -> bool {
        !self.matters || (self.ties_of(arguments) == self.ties && !self.overlaps(arguments))
    }

    fn ties_of(&self, arguments: &[Tensor]) -> Vec<Tie> {
        // For each base: its first argument, how many it has, and whether one is more than read.
        let mut bases = FxHashMap::<usize, (usize, usize, bool)>::default();
        let captured = |x: &Tensor| self.captured.get(&x.base().address()).map(|(_, usage)| *usage);
        let is_used = |usage: &Usage| *usage != Usage::Read;
        if !self.arguments.iter().any(is_used)
            && !arguments.iter().filter_map(captured).any(|usage| is_used(&usage))
        {
            return Vec::new();
        }
        for (at, (x, usage)) in arguments.iter().zip(&self.arguments).enumerate() {
            let (_, count, matters) = bases.entry(x.base().address()).or_insert((at, 0, false));
            (*count, *matters) = (*count + 1, *matters || is_used(usage));
        }
        let tie = |(argument, x): (usize, &Tensor)| {
            let (address, outside) = (x.base().address(), captured(x));
            let (first, count, matters) = bases[&address];
            let is_shared = count > 1 || outside.is_some();
            let is_tied = matches!(self.arguments[argument], Usage::Joined { .. })
                || (is_shared && (matters || outside.as_ref().is_some_and(is_used)));
            is_tied.then(|| Tie {
                argument,
                first,
                captured: outside.map(|_| address),
                window: x.is_view().then(|| x.window()),
                base: x.base().ty(),
            })
        };
        arguments.iter().enumerate().filter_map(tie).collect()
    }

    /// Whether a write would reach another tensor through NumPy's memory.
    fn overlaps(&self, arguments: &[Tensor]) -> bool {
        let written = arguments.iter().zip(&self.arguments).filter(|(_, usage)| usage.writes());
        let written = written.map(|(x, _)| x).chain(&self.written);
        written.filter(|x| x.peek().is_shared()).any(|x| {
            let mut all = arguments.iter().chain(self.captured.values().map(|(other, _)| other));
            all.any(|other| !other.base().is(x.base()) && other.may_share_elements(x))
        })
    }
}
