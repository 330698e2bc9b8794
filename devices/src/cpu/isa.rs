//! Chooses vector instructions at run time, so that one build serves every processor.

#[cfg(target_arch = "x86_64")]
use pulp::x86::{V3, V4};

use super::number::Float;
use crate::DType;

const LIMIT_VARIABLE: &str = "SPORELING_MAX_ISA";

/// A processor looks ahead less far than this many bytes for its stores.
const AHEAD: usize = 2048;

/// How vector code is to run.
#[derive(Clone, Copy)]
pub(crate) struct Isa {
    pub level: Level,
    /// How far ahead an output is asked for, in bytes.
    pub ahead: usize,
}

/// Proof that the processor has an instruction set.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2(V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(V4),
}

/// The widest vector instructions that kernels use on this processor: `avx512`, `avx2`,
/// `simd128` or `baseline`. The environment variable `SPORELING_MAX_ISA`, read when a machine is
/// made, caps the choice.
pub fn instruction_set() -> &'static str {
    match Level::detect() {
        // WebAssembly cannot choose at run time, so there the baseline is built with vectors.
        Level::Baseline if cfg!(target_feature = "simd128") => "simd128",
        Level::Baseline => "baseline",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
    }
}

impl Level {
    fn detect() -> Self {
        let limit = std::env::var(LIMIT_VARIABLE).unwrap_or_default().to_ascii_lowercase();
        if !["", "avx512", "avx2", "baseline"].contains(&limit.as_str()) {
            eprintln!("warning: {LIMIT_VARIABLE}={limit} is ignored; use avx512, avx2 or baseline");
        }
        #[cfg(target_arch = "x86_64")]
        match (limit.as_str(), V4::try_new(), V3::try_new()) {
            ("baseline", _, _) | (_, _, None) => {}
            ("avx2", _, Some(simd)) | (_, None, Some(simd)) => return Self::Avx2(simd),
            (_, Some(simd), _) => return Self::Avx512(simd),
        }
        Self::Baseline
    }
}

impl Isa {
    pub fn detect() -> Self {
        Self { level: Level::detect(), ahead: AHEAD }
    }

    /// For an output that is written in stretches of `length` elements, `pitch` apart. What lies
    /// between them is another thread's, and asking for it would take it from that thread's cache.
    pub fn in_stretches(self, length: usize, pitch: usize, dtype: DType) -> Self {
        if length == pitch { self } else { Self { ahead: pitch * dtype.size(), ..self } }
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn avx2(self) -> Option<V3> {
        match self.level {
            Level::Baseline => None,
            Level::Avx2(simd) => Some(simd),
            Level::Avx512(simd) => Some(*simd),
        }
    }

    #[cfg(target_arch = "x86_64")]
    pub fn vectors(self) -> gemm::Vectors {
        match self.level {
            Level::Baseline => gemm::Vectors::Sse2,
            Level::Avx2(_) if is_amd() => gemm::Vectors::Zen,
            Level::Avx2(_) => gemm::Vectors::Avx2,
            Level::Avx512(_) => gemm::Vectors::Avx512,
        }
    }

    /// Whether data is slow to pass from one core to another.
    pub fn has_distant_cores(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.vectors() == gemm::Vectors::Zen;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Whether multiplying a subnormal number takes about a hundred cycles, as on Intel's
    /// processors. On AMD's it costs little.
    pub fn has_slow_subnormals(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.avx2().is_some() && !is_amd();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Runs `work`, compiled once for each instruction set. Only code that is inlined into it
    /// gains, so `work` and what it calls are `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce(Fma) -> R) -> R {
        match self.level {
            Level::Baseline => baseline(work),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(simd) => simd.vectorize(
                #[inline(always)]
                move || work(Fma(true)),
            ),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(simd) => simd.vectorize(
                #[inline(always)]
                move || work(Fma(true)),
            ),
        }
    }
}

/// Only its processors have SSE4a.
#[cfg(target_arch = "x86_64")]
fn is_amd() -> bool {
    is_x86_feature_detected!("sse4a")
}

/// Kept apart, so that the other instruction sets do not pay for its stack frame.
#[inline(never)]
fn baseline<R>(work: impl FnOnce(Fma) -> R) -> R {
    work(Fma(cfg!(target_arch = "aarch64")))
}

/// Whether multiply-add is one instruction. It is a constant once [`Isa::run`] is inlined.
#[derive(Clone, Copy)]
pub(crate) struct Fma(bool);

impl Fma {
    #[inline(always)]
    pub fn mul_add<T: Float>(self, a: T, b: T, c: T) -> T {
        if self.0 { a.times_plus(b, c) } else { a * b + c }
    }

    /// Whether [`Self::mul_add`] rounds once.
    #[inline(always)]
    pub fn is_exact(self) -> bool {
        self.0
    }
}

/// [`Isa::run`] on a closure that is marked for inlining.
macro_rules! vectorize {
    ($isa:expr, |$fma:pat_param| $body:expr) => {
        $isa.run(
            #[inline(always)]
            move |$fma| $body,
        )
    };
}
pub(super) use vectorize;
