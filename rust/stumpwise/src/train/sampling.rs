//! Draws the rows that a round's learner sees.

use crate::data::Dataset;
use crate::options::{Amount, Options, Sampling};
use crate::split::{ClassWeights, Gradients, TreeTarget};
use crate::util::{Purpose, Random, TIE, ln, vectorized};

pub struct Sampler {
    sampling: Sampling,
    share: Amount,
    seed: u64,
    drawn_weights: Option<ClassWeights>,
    drawn_gradients: Option<Gradients>,
}

impl Sampler {
    /// `forced` is the algorithm's own way to draw, if it has one.
    pub fn new(options: &Options, forced: Option<Sampling>) -> Self {
        Self {
            sampling: forced.unwrap_or(options.sampling),
            share: Amount::Share(options.subsample),
            seed: options.seed,
            drawn_weights: None,
            drawn_gradients: None,
        }
    }

    pub fn draws(&self) -> bool {
        self.sampling != Sampling::Reweight || self.share != Amount::Share(1.0)
    }

    /// Whether two draws can differ. A `subsample` that rounds to all the rows has only one.
    pub fn is_random(&self, data: &Dataset) -> bool {
        let n_rows = data.n_present_rows();
        self.sampling != Sampling::Reweight || self.share.of(n_rows, f64::round) < n_rows
    }

    /// Whether the learner is fitted to the drawn rows without weights.
    pub fn resamples(&self) -> bool {
        self.sampling == Sampling::Resample
    }

    /// What the learner is shown in place of `target`, and how often each row is in it.
    pub fn draw<'a>(
        &'a mut self,
        target: TreeTarget<'a>,
        data: &Dataset,
        attempt: usize,
    ) -> (TreeTarget<'a>, Option<Vec<u32>>) {
        if !self.draws() {
            return (target, None);
        }
        let mut random = Random::new(self.seed, Purpose::Rows, attempt);
        let size = self.share.of(data.n_present_rows(), f64::round);
        let counts = match (self.sampling, &target) {
            (Sampling::Resample, TreeTarget::Gradients(gradients)) => roulette(
                &Vec::from_iter(gradients.pairs().iter().map(|[_, hessian]| *hessian)),
                size,
                &mut random,
            ),
            (Sampling::Resample, TreeTarget::Classes(weights)) => {
                let weights = weights.to_vec();
                let top = weights.iter().copied().fold(0.0, f64::max) * (1.0 - TIE);
                if attempt == 0 && weights.iter().all(|&weight| weight == 0.0 || weight >= top) {
                    choose_rows(data, &[size], |_| 0, &mut random)
                } else {
                    roulette(&weights, size, &mut random)
                }
            }
            (Sampling::Undersample, _) => {
                let counts = data.groups.iter().map(|group| group.1);
                let rarest = counts.filter(|&count| count > 0).min().unwrap_or(0);
                let wanted = vec![self.share.of(rarest, f64::round); data.n_classes];
                choose_rows(data, &wanted, |row| data.group(row), &mut random)
            }
            (Sampling::Reweight, _) => choose_rows(data, &[size], |_| 0, &mut random),
        };
        let repeats = self.resamples().then(|| counts.clone());
        let shown = match target {
            TreeTarget::Classes(weights) => {
                let drawn = self.weights_of_draw(weights, &counts);
                let drawn = self.drawn_weights.insert(drawn);
                drawn.repeats = repeats;
                TreeTarget::Classes(drawn)
            }
            TreeTarget::Gradients(all) => {
                let new = || Gradients::new(counts.len(), all.penalty);
                let drawn = self.drawn_gradients.get_or_insert_with(new);
                drawn.largest_step = all.largest_step;
                drawn.fill(|rows, pairs| {
                    let inputs = counts[rows.clone()].iter().zip(&all.pairs()[rows]);
                    for (pair, (&count, &[residual, hessian])) in pairs.iter_mut().zip(inputs) {
                        // Resampling has already applied the weight, so each drawn copy gets weight 1.
                        let unit = if repeats.is_some() { hessian } else { 1.0 };
                        let factor = f64::from(count) / unit.max(f64::MIN_POSITIVE);
                        *pair = [residual * factor, hessian * factor];
                    }
                });
                drawn.repeats = repeats;
                TreeTarget::Gradients(drawn)
            }
        };
        (shown, Some(counts))
    }

    fn weights_of_draw(&self, all: &ClassWeights, counts: &[u32]) -> ClassWeights {
        if self.resamples() {
            return all.with_weights(counts.iter().map(|&count| count.into()).collect());
        }
        all.of_draw(counts, self.sampling == Sampling::Undersample)
    }
}

/// Draws `wanted[g]` of the weighted rows in each group `g`, without replacement.
pub fn choose_rows(
    data: &Dataset,
    wanted: &[usize],
    group: impl Fn(usize) -> usize,
    random: &mut Random,
) -> Vec<u32> {
    let available = |index: usize| {
        if wanted.len() == 1 { data.n_present_rows() } else { data.groups[index].1 }
    };
    let choose = |(index, &wanted)| random.choose(wanted, available(index)).into_iter();
    let mut marks: Vec<_> = wanted.iter().enumerate().map(choose).collect();
    let count = |(row, &weight): (usize, &f64)| {
        u32::from(weight > 0.0 && marks[group(row)].next() == Some(true))
    };
    data.weights.iter().enumerate().map(count).collect()
}

/// How often each row comes up in `size` draws with replacement, in proportion to the weights.
fn roulette(weights: &[f64], size: usize, random: &mut Random) -> Vec<u32> {
    /// Few rows are drawn this often, so counting this many draws at once saves branches.
    const AHEAD: usize = 6;
    // Running sums of exponential gaps are the draws in ascending order, so one pass places them.
    let mut draws = vec![f64::INFINITY; size + 1 + AHEAD];
    draws[..=size].fill_with(|| random.fraction());
    let gaps = &mut draws[..=size];
    vectorized!(move || gaps.iter_mut().for_each(|gap| *gap = -ln(*gap)));
    let mut whole = 0.0;
    for draw in &mut draws[..=size] {
        whole += *draw;
        *draw = whole;
    }
    draws[size] = f64::INFINITY;
    let scale = whole / weights.iter().sum::<f64>();
    let mut counts = vec![0; weights.len()];
    let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
    let (mut placed, mut reached) = (0, 0.0);
    for (count, weight) in counts[..last].iter_mut().zip(weights) {
        let before = placed;
        reached += weight * scale;
        loop {
            let next = &draws[placed..placed + AHEAD];
            placed += next.iter().map(|&draw| usize::from(draw < reached)).sum::<usize>();
            if next[AHEAD - 1] >= reached {
                break;
            }
        }
        *count = (placed - before) as u32;
    }
    counts[last] = (size - placed) as u32;
    counts
}

/// A draw in about two bits a row: for each row a 1 for every time it was drawn, then a 0.
pub fn pack(counts: &[u32]) -> Vec<u8> {
    let mut bytes = vec![0u8; (counts.len() + counts.iter().sum::<u32>() as usize).div_ceil(8)];
    // Only the zeros are placed, which takes no loop over each count.
    let mut end = 0;
    for &count in counts {
        end += count as usize + 1;
        bytes[(end - 1) / 8] |= 1 << ((end - 1) % 8);
    }
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
    if let Some(last) = bytes.last_mut().filter(|_| end % 8 != 0) {
        *last &= (1 << (end % 8)) - 1;
    }
    bytes
}
