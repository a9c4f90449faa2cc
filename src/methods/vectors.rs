//! Runs one piece of source with the widest vector instructions that the processor has.
//!
//! Every width must give the same bits, so put lanes across rows or candidates and never across one sum of floats.
//! `LABBOOK_VECTORS` (`scalar`, `avx2` or `avx512`) caps the width, which lets tests compare the paths.

use std::sync::LazyLock;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vectors(Width);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Width {
    /// Whatever the build's target guarantees.
    Scalar,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

/// Runs `work`, compiled once for each instruction set. Only what is inlined into it gains, so write
/// `dispatch(#[inline(always)] || ...)`, and mark the functions that it calls `#[inline(always)]` too.
#[inline]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    Vectors::chosen().run(work)
}

impl Vectors {
    /// The widest one that `LABBOOK_VECTORS` allows.
    #[inline]
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Vectors> = LazyLock::new(|| {
            let (cap, available) = (std::env::var("LABBOOK_VECTORS").unwrap_or_default(), Vectors::available());
            *available.iter().find(|vectors| vectors.name() == cap).unwrap_or(&available[available.len() - 1])
        });
        *CHOSEN
    }

    /// From the narrowest to the widest.
    pub fn available() -> Vec<Self> {
        let mut available = vec![Self(Width::Scalar)];
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2" "bmi1" "bmi2" "lzcnt" "popcnt") {
                available.push(Self(Width::Avx2));
                if has!("avx512f" "avx512bw" "avx512dq" "avx512vl" "avx512vbmi2" "avx512vpopcntdq") {
                    available.push(Self(Width::Avx512));
                }
            }
        }
        available
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Width::Scalar => "scalar",
            #[cfg(target_arch = "x86_64")]
            Width::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            Width::Avx512 => "avx512",
        }
    }

    /// [`dispatch`] with this instruction set.
    #[inline]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            Width::Scalar => work(),
            // SAFETY: `available` makes a width only after it has found the features.
            #[cfg(target_arch = "x86_64")]
            Width::Avx2 => unsafe { with_avx2(work) },
            #[cfg(target_arch = "x86_64")]
            Width::Avx512 => unsafe { with_avx512(work) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi2,avx512vpopcntdq")]
fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}
