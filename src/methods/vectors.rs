//! Runs one piece of source with the widest vector instructions that the processor has.
//!
//! Every width must give the same bits, so put lanes across rows or candidates and never across one sum of floats.
//! `LABBOOK_VECTORS` (`scalar`, `avx2` or `avx512`) caps the width, which lets tests compare the paths.

use std::sync::LazyLock;

use fearless_simd::Level;

/// An instruction set that this processor is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    name: &'static str,
    level: Level,
}

/// Runs `work`, compiled once for each instruction set. Only what is inlined into it gains, so write
/// `dispatch(#[inline(always)] || ...)`, and mark the functions that it calls `#[inline(always)]` too.
#[inline]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    Vectors::chosen().run(work)
}

/// The chosen instruction set, for code that names vector types through `fearless_simd::dispatch!`.
#[inline]
pub fn level() -> Level {
    Vectors::chosen().level
}

impl Vectors {
    /// The widest one that `LABBOOK_VECTORS` allows.
    #[inline]
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Vectors> = LazyLock::new(|| {
            let (cap, available) = (std::env::var("LABBOOK_VECTORS").unwrap_or_default(), Vectors::available());
            *available.iter().find(|vectors| vectors.name == cap).unwrap_or(&available[available.len() - 1])
        });
        *CHOSEN
    }

    /// From the narrowest, which is whatever the build's target guarantees, to the widest.
    pub fn available() -> Vec<Self> {
        let levels = [
            ("scalar", Some(Level::baseline())),
            #[cfg(target_arch = "x86_64")]
            ("avx2", Level::new().as_avx2().map(Level::Avx2)),
            #[cfg(target_arch = "x86_64")]
            ("avx512", Level::new().as_avx512().map(Level::Avx512)),
        ];
        levels.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? })).collect()
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    /// [`dispatch`] with this instruction set.
    #[inline]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        match self.level {
            Level::Avx512(simd) => return fearless_simd::Simd::vectorize(simd, work),
            Level::Avx2(simd) => return fearless_simd::Simd::vectorize(simd, work),
            _ => {}
        }
        work()
    }
}
