//! Caches, and vector instructions chosen at run time. Most kernels are plain loops that the compiler vectorises.

use fearless_simd::Simd;

/// The most lanes in a dense shard. A lane is a column, or a bundle of them.
pub const LANES: usize = 8;

/// Has its cache lines to itself, so that writing it does not slow another thread's use of its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

/// Runs a closure compiled for the best instructions of this CPU. What it calls must be inlined.
/// If it takes an argument, that is the token with which to make explicit vectors.
///
/// Rust never fuses or reorders float operations, so every version gives the same bits. Each use
/// has its own `kernel`, which a profile shows under the name of the function that holds it.
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {
        $crate::util::vectorized!(@choose $simd, move || $body)
    };
    (@choose $simd:ident, $($closure:tt)*) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some($simd) = fearless_simd::Level::new().as_avx2() {
                #[target_feature(enable = "avx2,bmi1,bmi2,cmpxchg16b,f16c,fma,fxsr,lzcnt,movbe,popcnt,xsave")]
                fn kernel<R>(closure: impl FnOnce() -> R) -> R {
                    closure()
                }
                let closure = $crate::util::once(#[inline(always)] $($closure)*);
                // SAFETY: the token proves that this CPU has x86-64-v3, which includes all those features.
                break 'done unsafe { kernel(closure) };
            }
            let $simd = $crate::util::baseline();
            break 'done $crate::util::once(#[inline(always)] $($closure)*)();
        }
    };
    ($($closure:tt)*) => {
        $crate::util::vectorized!(@choose _simd, $($closure)*)
    };
}
pub(crate) use vectorized;

/// A closure that is always inlined, as one must be to keep the instructions of [`vectorized`].
macro_rules! inlined {
    ($($closure:tt)*) => {
        std::convert::identity(#[inline(always)] $($closure)*)
    };
}
pub(crate) use inlined;

/// Makes a closure one that is called once, so that it may use up what it holds.
#[inline(always)]
pub fn once<R, F: FnOnce() -> R>(closure: F) -> F {
    closure
}

/// The vector instructions that every CPU of this kind has.
#[inline(always)]
pub fn baseline() -> impl Simd {
    cfg_select! {
        target_arch = "x86_64" => fearless_simd::Level::baseline().as_sse2().expect("x86-64 has SSE2"),
        all(target_arch = "aarch64", target_feature = "neon") => fearless_simd::Level::baseline().as_neon().expect("NEON is enabled"),
        _ => fearless_simd::Fallback::new(),
    }
}

/// `value as f64`, in steps that vectorise. AVX2 has no such conversion.
#[inline(always)]
pub fn to_float(value: i64) -> f64 {
    // Each half becomes the mantissa of a float, whose leading bit is then subtracted.
    let high = f64::from_bits((value as u64 >> 32) ^ 0x4530_0000_8000_0000);
    let low = f64::from_bits((value as u64 & 0xFFFF_FFFF) | 0x4330_0000_0000_0000);
    (high - f64::from_bits(0x4530_0000_8010_0000)) + low
}

/// Hints that `items[index]` will be read soon. The index need not be in range.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint and cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Hints that all of `items` will be written soon.
#[inline(always)]
pub fn prefetch_for_writing<T>(items: &[T]) {
    for _line in items.chunks(64 / size_of::<T>()) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: it is only a hint, which CPUs that lack it take as no operation.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) _line.as_ptr(), options(nostack, readonly, preserves_flags));
        }
    }
}

/// A bit for each of up to 64 `values`, set where `test` holds.
#[inline(always)]
pub fn bits_where(values: &[f64], test: impl Fn(f64) -> bool) -> u64 {
    vectorized!(move || {
        let mut word = 0;
        for (bit, &value) in values.iter().enumerate() {
            word |= u64::from(test(value)) << bit;
        }
        word
    })
}

/// The places of a word's set bits, from the lowest.
#[inline(always)]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

/// Totals by slot. Neighbouring rows use separate accumulators, so that their additions overlap.
pub struct SlotSums(Vec<[f64; 4]>);

impl SlotSums {
    pub fn new(n_slots: usize) -> Self {
        Self(vec![[0.0; 4]; n_slots])
    }

    #[inline(always)]
    pub fn add(&mut self, slot: usize, row: usize, value: f64) {
        self.0[slot][row % 4] += value;
    }

    pub fn totals(&self) -> Vec<f64> {
        self.0.iter().map(|copies| copies.iter().sum()).collect()
    }
}

/// Sums `values` in a fixed order that vector instructions can follow.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    sum_of(values, |value| value)
}

#[inline(always)]
pub fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut totals = [0.0; LANES];
    for chunk in chunks {
        (0..LANES).for_each(|lane| totals[lane] += term(chunk[lane]));
    }
    totals.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(5000))]
        #[test]
        fn the_conversion_equals_the_cast(bits: i64, shift in 0..64) {
            let integer = bits >> shift;
            prop_assert_eq!(super::to_float(integer), integer as f64);
        }
    }
}
