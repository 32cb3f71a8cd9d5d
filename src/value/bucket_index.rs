//! Finds an input's bucket without a search.
//!
//! A binary search would be most of the cost of a histogram's add. But positive floats sort as
//! their bits do, so the top bits of an input can index a table of *cells*. A cell names the first
//! bucket that any of its inputs can be in. Cells are made narrow enough to hold one bound each,
//! and then one comparison finishes the job. Where bounds are too close for a table of modest
//! size, and among bounds below zero, a binary search does.

/// A table has at most this many cells per bound, or `ALWAYS_ALLOWED` if that is more.
const CELLS_PER_BOUND: usize = 8;
const ALWAYS_ALLOWED: usize = 256;

pub(super) struct BucketIndex {
    /// The bounds, and then infinity: the upper end of every bucket.
    ends: Box<[f64]>,
    /// For each cell, how many bounds lie in the cells before it.
    first_bucket: Box<[u32]>,
    grid: Grid,
}

/// Cuts the floats into cells `0..=last`. A larger float is never in an earlier cell.
#[derive(Clone, Copy)]
struct Grid {
    dropped_bits: u32,
    /// The top bits of cell 0, which also takes everything smaller.
    origin: i64,
    last: i64,
}

impl Grid {
    /// The coarsest grid that parts all positive bounds, or else the finest of an allowed size.
    fn over(bounds: &[f64]) -> Self {
        let positive = &bounds[bounds.partition_point(|&bound| bound <= 0.0)..];
        let top_bits = |bound: Option<&f64>, dropped_bits: u32| {
            bound.map_or(0, |bound| bound.to_bits().cast_signed() >> dropped_bits)
        };
        let grid = |dropped_bits| {
            // One lower, so that the first positive bound does not share a cell with a bound of 0.
            let origin = (top_bits(positive.first(), dropped_bits) - 1).max(0);
            let last = top_bits(positive.last(), dropped_bits) - origin;
            Self {
                dropped_bits,
                origin,
                last,
            }
        };
        let highest_difference = |pair: &[f64]| (pair[0].to_bits() ^ pair[1].to_bits()).ilog2();
        let parting = positive.windows(2).map(highest_difference).min();
        let allowed = ALWAYS_ALLOWED.max(CELLS_PER_BOUND * bounds.len()) as i64;
        (parting.unwrap_or(0)..u64::BITS)
            .map(grid)
            .find(|grid| grid.last < allowed)
            .expect("the coarsest grid has one cell")
    }

    #[inline]
    fn cell_of(self, input: f64) -> usize {
        // The bits of a negative float are a negative number, and so end up in cell 0.
        let top_bits = input.to_bits().cast_signed() >> self.dropped_bits;
        (top_bits.max(self.origin) - self.origin).min(self.last) as usize
    }
}

impl BucketIndex {
    /// `bounds` are finite, rising, and fewer than 2<sup>32</sup>.
    pub(super) fn new(bounds: &[f64]) -> Self {
        let (grid, mut before) = (Grid::over(bounds), 0);
        let first_bucket = (0..=grid.last as usize).map(|cell| {
            let is_earlier = |bound: &&f64| grid.cell_of(**bound) < cell;
            before += bounds[before..].iter().take_while(is_earlier).count();
            before as u32
        });
        Self {
            first_bucket: first_bucket.collect(),
            ends: bounds.iter().copied().chain([f64::INFINITY]).collect(),
            grid,
        }
    }

    #[inline]
    pub(super) fn bounds(&self) -> &[f64] {
        &self.ends[..self.ends.len() - 1]
    }

    /// How many bounds are below `input`, which is not NaN.
    #[inline]
    pub(super) fn bucket_of(&self, input: f64) -> usize {
        let first = self.first_bucket[self.grid.cell_of(input)] as usize;
        let bucket = first + usize::from(self.ends[first] < input);
        if self.ends[bucket] < input {
            std::hint::cold_path();
            return self.ends.partition_point(|&end| end < input);
        }
        bucket
    }
}
