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
    bounds: Box<[f64]>,
    cells: Box<[Cell]>,
    grid: Grid,
}

struct Cell {
    /// How many bounds lie in the cells before this one.
    first_bucket: usize,
    /// That bucket's bound, or infinity. NaN if more than one bound lies in this cell, so that one
    /// comparison detects both a crowded cell and an input that is NaN.
    its_end: f64,
}

/// Cuts the floats into numbered cells. A larger float is never in an earlier cell.
struct Grid {
    dropped_bits: u32,
    /// The top bits of cell 0.
    origin: u64,
    /// A float in the first cell and one in the last. Those cells also take all beyond them.
    least: f64,
    greatest: f64,
}

impl Grid {
    /// The coarsest grid that parts all positive bounds, or else the finest of an allowed size.
    fn over(bounds: &[f64]) -> Self {
        let positive = &bounds[bounds.partition_point(|&bound| bound <= 0.0)..];
        let first = positive.first().copied().unwrap_or(0.0);
        let grid = |dropped_bits: u32| {
            // One lower, so that the first positive bound does not share a cell with a bound of 0.
            let origin = (first.to_bits() >> dropped_bits).saturating_sub(1);
            Self {
                dropped_bits,
                origin,
                least: f64::from_bits(origin << dropped_bits),
                greatest: positive.last().copied().unwrap_or(0.0),
            }
        };
        let highest_difference = |pair: &[f64]| (pair[0].to_bits() ^ pair[1].to_bits()).ilog2();
        let parting = positive.windows(2).map(highest_difference).min();
        let allowed = ALWAYS_ALLOWED.max(CELLS_PER_BOUND * bounds.len()) as u64;
        (parting.unwrap_or(0)..u64::BITS)
            .map(grid)
            .find(|grid| grid.cells() <= allowed)
            .expect("the coarsest grid has one cell")
    }

    fn cells(&self) -> u64 {
        self.cell_of(self.greatest) + 1
    }

    #[inline]
    fn cell_of(&self, input: f64) -> u64 {
        // One instruction each, unlike `max` and `min`. A NaN and -0 end up in cell 0.
        let above = if input > self.least {
            input
        } else {
            self.least
        };
        let within = if above < self.greatest {
            above
        } else {
            self.greatest
        };
        (within.to_bits() >> self.dropped_bits) - self.origin
    }
}

impl BucketIndex {
    /// `bounds` are finite and rising.
    pub(super) fn new(bounds: Box<[f64]>) -> Self {
        let (grid, mut first) = (Grid::over(&bounds), 0);
        let cells = (0..grid.cells()).map(|cell| {
            let rest = &bounds[first..];
            let inside = rest
                .iter()
                .take_while(|&&bound| grid.cell_of(bound) == cell)
                .count();
            let first_bucket = first;
            first += inside;
            let its_end = rest.first().copied().unwrap_or(f64::INFINITY);
            Cell {
                first_bucket,
                its_end: if inside > 1 { f64::NAN } else { its_end },
            }
        });
        Self {
            cells: cells.collect(),
            bounds,
            grid,
        }
    }

    #[inline]
    pub(super) fn bounds(&self) -> &[f64] {
        &self.bounds
    }

    /// How many bounds are below `input`, unless it is NaN.
    #[inline]
    pub(super) fn bucket_of(&self, input: f64) -> Option<usize> {
        let cell = &self.cells[self.grid.cell_of(input) as usize];
        if input.is_nan() | cell.its_end.is_nan() {
            std::hint::cold_path();
            return (!input.is_nan()).then(|| self.search(input));
        }
        Some(cell.first_bucket + usize::from(cell.its_end < input))
    }

    #[cold]
    fn search(&self, input: f64) -> usize {
        self.bounds.partition_point(|&bound| bound < input)
    }
}
