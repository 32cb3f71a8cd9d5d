//! Vector clocks.

use std::ops::{Index, IndexMut};

/// The most threads that any engine runs, the first one included.
pub(crate) const MAX_THREADS: usize = 16;

/// For each thread, how many of its events are known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock([u16; MAX_THREADS]);

impl Clock {
    pub(crate) fn join(&mut self, other: &Self) {
        for (mine, theirs) in self.0.iter_mut().zip(other.0) {
            *mine = theirs.max(*mine);
        }
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(other.0)
            .all(|(mine, theirs)| *mine >= theirs)
    }

    /// Whether it knows any of the events in `marks`, where 0 stands for no event.
    pub(crate) fn knows_any(&self, marks: &Self) -> bool {
        let known = |any, (mine, mark): (&u16, u16)| any | ((mark != 0) & (mark <= *mine));
        self.0.iter().zip(marks.0).fold(false, known)
    }
}

impl Index<usize> for Clock {
    type Output = u16;

    fn index(&self, thread: usize) -> &u16 {
        &self.0[thread]
    }
}

impl IndexMut<usize> for Clock {
    fn index_mut(&mut self, thread: usize) -> &mut u16 {
        &mut self.0[thread]
    }
}

/// A thread's past, in two senses.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Past {
    /// What happens before it, as the memory model defines that.
    pub(crate) happened: Clock,
    /// What must be scheduled before it, because of a chain of conflicting accesses.
    pub(crate) scheduled: Clock,
}

impl Past {
    pub(crate) fn join(&mut self, other: &Self) {
        self.happened.join(&other.happened);
        self.scheduled.join(&other.scheduled);
    }
}
