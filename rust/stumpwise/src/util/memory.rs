//! Asks for memory ahead of need, because a failed allocation would abort the process.

use super::error::{Error, Result};

/// Gives an error unless the system would grant so many more bytes.
pub fn check_memory(bytes: usize) -> Result<()> {
    const WORTH_CHECKING: usize = 1 << 22;
    if bytes > WORTH_CHECKING {
        let mut probe = Vec::<u8>::new();
        probe.try_reserve_exact(bytes).map_err(|_| Error::Memory { bytes })?;
        std::hint::black_box(&probe);
    }
    Ok(())
}

/// A zeroed `rows` by `width` buffer, or an error where there is no room for it.
pub fn try_zeros(rows: usize, width: usize) -> Result<Vec<f64>> {
    check_memory(rows.saturating_mul(width).saturating_mul(size_of::<f64>()))?;
    Ok(vec![0.0; rows * width])
}

/// Watches something whose final size is not known.
#[derive(Default)]
pub struct Growth {
    next_check: usize,
}

impl Growth {
    /// Checks that there is ample room beside its `bytes`, each time that it has grown by a quarter.
    pub fn check(&mut self, bytes: usize) -> Result<()> {
        /// For the histograms, the threads and all else that is not counted.
        const RESERVE: usize = 16 << 20;
        if bytes >= self.next_check.max(RESERVE / 64) {
            check_memory(2 * bytes + RESERVE)?;
            self.next_check = bytes + bytes / 4;
        }
        Ok(())
    }
}
