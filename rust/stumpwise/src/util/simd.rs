//! Vector instructions, chosen at run time. Kernels are plain loops that the compiler vectorises.

/// Features that share a histogram, and the fixed width of every vector sum.
pub const LANES: usize = 8;

/// Runs a closure compiled for the best instructions of this CPU. What it calls must be inlined.
macro_rules! vectorized {
    ($($kernel:tt)*) => { $crate::util::dispatch(#[inline(always)] $($kernel)*) };
}
pub(crate) use vectorized;

/// Rust never fuses or reorders float operations, so every version gives the same bits.
#[multiversion::multiversion(targets(
    "x86_64+avx2+bmi1+bmi2+popcnt+avx512f+avx512bw+avx512dq+avx512vl+avx512vbmi2+avx512vpopcntdq",
    "x86_64+avx2+bmi1+bmi2+popcnt",
))]
pub fn dispatch<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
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

/// Adds up `lines` word by word, wrapping.
#[inline(always)]
pub fn add_lines<const WORDS: usize>(lines: &[[u64; WORDS]]) -> [u64; WORDS] {
    let mut sums = [0u64; WORDS];
    for line in lines {
        (0..WORDS).for_each(|word| sums[word] = sums[word].wrapping_add(line[word]));
        // Without this the compiler vectorises across the lines, with slow gathers.
        std::hint::black_box(());
    }
    sums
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
