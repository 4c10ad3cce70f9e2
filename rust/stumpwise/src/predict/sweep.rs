//! Tests every row of a tile at every split of a branch, a whole vector of rows to an instruction.

use fearless_simd::{i8x32, prelude::*, u32x8};

use super::planes::{ByteTest, Plane, TILE};
use crate::util::vectorized;

/// A byte four times over. A load alone can spread that through a vector.
#[derive(Clone, Copy)]
struct Spread(u32);

impl Spread {
    fn new(byte: u8) -> Self {
        Self(u32::from_ne_bytes([byte; 4]))
    }

    #[inline(always)]
    fn vector<S: Simd>(self, simd: S) -> i8x32<S> {
        u32x8::splat(simd, self.0).bitcast()
    }
}

struct Step {
    plane: u32,
    mask: Spread,
    least: Spread,
    /// The first leaf under each child.
    first_leaves: [Spread; 2],
}

/// A branch of at most 256 leaves, which are numbered from the left.
pub struct Sweep {
    steps: Vec<Step>,
    has_masks: bool,
}

impl Sweep {
    /// Takes its splits in depth-first order, each with the first leaf under either child.
    pub fn new(splits: impl Iterator<Item = (ByteTest, [u8; 2])> + Clone) -> Self {
        let step = |(ByteTest { plane, mask, least }, first_leaves): (_, [u8; 2])| Step {
            plane,
            mask: Spread::new(mask as u8),
            least: Spread::new(least as u8),
            first_leaves: first_leaves.map(Spread::new),
        };
        let has_masks = splits.clone().any(|(test, _)| test.mask != !0);
        Self { steps: splits.map(step).collect(), has_masks }
    }

    /// Writes each row's leaf. Rows start at the first, and every split that a row is under may move it right.
    pub fn run(&self, planes: &[Plane], leaves: &mut [u8; TILE]) {
        if self.has_masks {
            self.run_with::<true>(planes, leaves)
        } else {
            self.run_with::<false>(planes, leaves)
        }
    }

    fn run_with<const HAS_MASKS: bool>(&self, planes: &[Plane], all: &mut [u8; TILE]) {
        /// So many vectors of rows stay in registers through all the splits.
        const VECTORS: usize = 8;
        vectorized!(|simd| for (part, out) in
            all.as_chunks_mut::<32>().0.as_chunks_mut::<VECTORS>().0.iter_mut().enumerate()
        {
            let mut leaves = [i8x32::splat(simd, 0); VECTORS];
            for &Step { plane, mask, least, first_leaves: [left, right] } in &self.steps {
                let (least, left, right) =
                    (least.vector(simd), left.vector(simd), right.vector(simd));
                let bytes = &planes[plane as usize].0.as_chunks().0[part * VECTORS..][..VECTORS];
                for (leaves, bytes) in leaves.iter_mut().zip(bytes) {
                    let bytes = i8x32::load_array_ref(simd, bytes);
                    let stays =
                        if HAS_MASKS { bytes & mask.vector(simd) } else { bytes }.simd_lt(least);
                    // Rows that stay are masked to 0xFF, which `left` never equals, so only the others move
                    // right.
                    *leaves = (*leaves | stays.to_vector()).simd_eq(left).select(right, *leaves);
                }
            }
            for (out, leaves) in out.iter_mut().zip(leaves) {
                *out = leaves.cast_unsigned().to_array();
            }
        })
    }
}
