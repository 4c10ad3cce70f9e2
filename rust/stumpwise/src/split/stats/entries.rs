//! Rows' amounts in fixed point: the form in which histograms take them.

/// Some rows, in runs that add to one slot each. An amount is a weight, or a residual's size and a hessian.
#[derive(Default)]
pub struct Entries {
    pub rows: Vec<u32>,
    /// Whether adding them takes the rows away.
    pub is_negated: bool,
    /// Each run's slot, and where its rows end. None is empty.
    runs: Vec<(usize, usize)>,
    /// This never shrinks, so that reuse needs no clearing.
    amounts: Vec<u64>,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// How many rows its buffers have room for.
    pub fn capacity(&self) -> usize {
        self.rows.capacity()
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.runs.clear();
        self.is_negated = false;
    }

    /// Each run's slot, its rows in ascending order, and their amounts.
    #[inline(always)]
    pub fn runs<const WORDS: usize>(
        &self,
    ) -> impl Iterator<Item = (usize, &[u32], &[[u64; WORDS]])> {
        let mut start = 0;
        self.runs.iter().map(move |&(slot, end)| {
            let run = std::mem::replace(&mut start, end)..end;
            (slot, &self.rows[run.clone()], &self.amounts.as_chunks().0[run])
        })
    }

    /// Makes the rows since the last run into a new one. Its amounts are left to the caller.
    pub fn end_run<const WORDS: usize>(&mut self, slot: usize) -> (&[u32], &mut [[u64; WORDS]]) {
        let run = self.run_start()..self.len();
        self.runs.extend((!run.is_empty()).then_some((slot, run.end)));
        self.amounts.resize((WORDS * run.end).max(self.amounts.len()), 0);
        (&self.rows[run.clone()], &mut self.amounts.as_chunks_mut().0[run])
    }

    pub fn negate(&mut self, n_words: usize) {
        let amounts = &mut self.amounts[..self.rows.len() * n_words];
        amounts.iter_mut().for_each(|amount| *amount = amount.wrapping_neg());
        self.is_negated = true;
    }

    /// Where the rows since the last run start.
    pub fn run_start(&self) -> usize {
        self.runs.last().map_or(0, |run| run.1)
    }
}
