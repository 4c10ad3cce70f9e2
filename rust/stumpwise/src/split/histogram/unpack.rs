//! Moves sums from spare cells and bundles to the cells of the columns' own bins.

use std::array::from_fn;
use std::iter::zip;
use std::mem::replace;

use crate::binning::{Layout, SPARES};
use crate::util::{LANES, vectorized};

/// Adds the spare and bundle cells to the columns' own bins, and zeroes them, so that none counts twice.
pub fn unpack<const SPAN: usize>(layout: &Layout, cells: &mut [[u64; SPAN]]) {
    for strip in layout.strips.iter().take(LANES).filter(|strip| strip.has_spares) {
        let common = strip.cell(strip.mode_bin());
        for spare in strip.cell(0) - SPARES..strip.cell(0) {
            cells[common] = plus(replace(&mut cells[spare], [0; SPAN]), &cells[common]);
        }
    }
    if !layout.bundles.is_empty() {
        unbundle(layout, cells);
    }
}

fn unbundle<const SPAN: usize>(layout: &Layout, cells: &mut [[u64; SPAN]]) {
    vectorized!(|| for (bundle, places) in zip(&layout.strips, &layout.bundles) {
        let end = bundle.cell(bundle.n_bins());
        let (before, after) = cells.split_at_mut(end);
        let mut joint = &mut before[bundle.cell(1)..];
        // A column's bins each have a run of the joint cells. Adding up those runs takes the column out.
        for strip in &layout.strips[places.clone()] {
            let own = &mut after[strip.cell(0) - end..][strip.used_bins()];
            let (first, others) = joint.split_at_mut(joint.len() / own.len());
            own[0] = first.iter().fold(own[0], plus);
            for (own, run) in zip(&mut own[1..], others.chunks_exact_mut(first.len())) {
                let mut total = *own;
                for (kept, sums) in zip(&mut *first, run) {
                    let sums = replace(sums, [0; SPAN]);
                    (*kept, total) = (plus(*kept, &sums), plus(total, &sums));
                }
                *own = total;
            }
            joint = first;
        }
        joint[0] = [0; SPAN];
    });
}

/// Spreads the words in the first half of `sums` out, each followed by the hessians of its rows.
pub fn insert_hessians(sums: &mut [u64], row_counts: &[u32], hessian: u64) {
    let (rest, lines) = row_counts.as_rchunks::<LANES>();
    vectorized!(|| {
        // From the end, so that no word is overwritten before it is read.
        for (index, counts) in lines.iter().enumerate().rev() {
            let first = rest.len() + index * LANES;
            let sizes: [u64; LANES] = *sums[first..].first_chunk().expect("there is a word a cell");
            let pairs: [_; LANES] = from_fn(|at| [sizes[at], u64::from(counts[at]) * hessian]);
            sums[2 * first..][..2 * LANES].copy_from_slice(pairs.as_flattened());
        }
        for (cell, &count) in rest.iter().enumerate().rev() {
            [sums[2 * cell], sums[2 * cell + 1]] = [sums[cell], u64::from(count) * hessian];
        }
    });
}

#[inline(always)]
pub fn plus<const N: usize>(mut sums: [u64; N], more: &[u64; N]) -> [u64; N] {
    (0..N).for_each(|word| sums[word] = sums[word].wrapping_add(more[word]));
    sums
}
