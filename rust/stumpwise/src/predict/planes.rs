//! Turns a tile's ranks into bytes, so that a vector instruction tests as many rows as it can hold.

use std::collections::HashMap;

use crate::binning::{MISSING, left_ranks};
use crate::data::{Question, Test};
use crate::util::vectorized;

/// Rows predicted together.
pub const TILE: usize = 512;
/// The thresholds that one byte can tell apart.
const BAND: usize = u8::MAX as usize;

/// One feature's rank in each row of a tile.
pub type Ranks = [u16; TILE];

/// A byte for each row of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Plane(pub [i8; TILE]);

/// A split rule, as a test of a plane's bytes.
#[derive(Clone, Copy)]
pub struct ByteTest {
    pub plane: u32,
    pub mask: i8,
    /// A row goes right if its masked byte is at least this.
    pub least: i8,
}

impl ByteTest {
    #[inline(always)]
    pub fn goes_right(self, byte: i8) -> bool {
        byte & self.mask >= self.least
    }
}

/// A count from 0 to 255 as a signed byte of the same order. x86 only compares those.
#[inline(always)]
fn signed(count: u8) -> i8 {
    (count ^ 0x80) as i8
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Bytes {
    /// How many of the thresholds from `first` on are below the value.
    Band { first: u16, missing_left: bool },
    /// For each rank, a bit for each of up to seven split rules on a category.
    Sides(Vec<i8>),
}

/// The planes that a model's trees read: each one's input, and how its ranks become bytes.
#[derive(Default)]
pub struct Planes {
    planes: Vec<(usize, Bytes)>,
    bands: HashMap<(usize, Bytes), usize>,
    /// Each category's latest plane, and its next free bit.
    open: HashMap<usize, (usize, i8)>,
}

impl Planes {
    /// Makes sure that some plane can decide the rule, on an input with these ranks and thresholds.
    pub fn add(
        &mut self,
        input: usize,
        question: &Question,
        n_ranks: usize,
        thresholds: &[f64],
    ) -> ByteTest {
        let planes = &mut self.planes;
        let mut push = |bytes: Bytes| {
            planes.push((input, bytes));
            planes.len() - 1
        };
        if !matches!(question.test, Test::In(_)) {
            let below =
                thresholds.partition_point(|&other| Some(other) < question.test.threshold());
            let (first, least) = ((below / BAND * BAND) as u16, (below % BAND + 1) as u8);
            let band = Bytes::Band { first, missing_left: question.missing_left };
            let plane = *self.bands.entry((input, band.clone())).or_insert_with(|| push(band));
            return ByteTest { plane: plane as u32, mask: !0, least: signed(least) };
        }
        let (plane, mask) = match self.open.get(&input) {
            Some(&(plane, bit @ 1..)) => (plane, bit),
            _ => (push(Bytes::Sides(vec![!0; n_ranks])), 1),
        };
        self.open.insert(input, (plane, mask << 1));
        if let (_, Bytes::Sides(sides)) = &mut self.planes[plane] {
            left_ranks(question, thresholds).flatten().for_each(|rank| sides[rank] &= !mask);
        }
        ByteTest { plane: plane as u32, mask, least: 1 }
    }

    pub fn fill(&self, ranks: &[Ranks], out: &mut Vec<Plane>) {
        out.resize(self.planes.len(), Plane([0; TILE]));
        vectorized!(move || {
            for ((input, bytes), Plane(out)) in self.planes.iter().zip(out) {
                let rows = out.iter_mut().zip(&ranks[*input]);
                match *bytes {
                    Bytes::Sides(ref sides) => {
                        for (byte, &rank) in rows {
                            *byte = sides[usize::from(rank)];
                        }
                    }
                    Bytes::Band { first, missing_left } => {
                        let missing = if missing_left { 0 } else { u8::MAX };
                        for (byte, &rank) in rows {
                            let below = rank.saturating_sub(first + 1).min(BAND as u16) as u8;
                            *byte = signed(if rank == MISSING { missing } else { below });
                        }
                    }
                }
            }
        });
    }
}
