//! The choices of the current run, and the others that are still to be tried in their places.
//!
//! A *guess* is a switch that loom may or may not try: it may come upon a race in a run that is
//! forbidden here. A guess is tried after the other choices in its place. A race in a later run asks
//! only for a guess, if its switch is not after the last guess. So if loom takes the last guess of a
//! run, it makes that very run. The runs that have no guess are all loom's, unless steps that
//! were taken [ahead](super::ahead) of loom are not those that it takes.

use crate::model::event::id::ThreadId;

/// A set of threads, with a bit for each.
pub(super) type Threads = u8;
const ALL: Threads = Threads::MAX;

pub(super) fn only(thread: ThreadId) -> Threads {
    1 << thread.index()
}

/// A choice of the thread that goes next.
struct Switch {
    chosen: ThreadId,
    /// The thread that it takes a preemption not to choose.
    running: Option<ThreadId>,
    /// The preemptions before it.
    spent: u8,
    /// The threads that are not blocked.
    enabled: Threads,
    /// Those of them that could still be chosen.
    untried: Threads,
    /// Those that a race has asked for, and those that are only guesses.
    wanted: Threads,
    guessed: Threads,
    /// The switch at which the thread that ran before it began its turn.
    last_turn: Option<usize>,
}

/// A choice of a store to read, or of whether a wait ends for no reason.
struct Pick {
    taken: usize,
    options: usize,
    /// How many switches come before it.
    after: usize,
}

/// The run has not come to the choice that an earlier one came to.
pub(super) struct Diverged;

pub(super) struct Path {
    bound: Option<u8>,
    switches: Vec<Switch>,
    picks: Vec<Pick>,
    /// How many of each the run has made.
    switches_made: usize,
    picks_made: usize,
    /// The switches whose choice is a guess, from the first.
    guesses: Vec<usize>,
    /// Whether a run with no guess may still not be loom's.
    is_in_doubt: bool,
}

impl Path {
    pub(super) fn new(bound: Option<u8>) -> Self {
        Self {
            bound,
            switches: Vec::new(),
            picks: Vec::new(),
            switches_made: 0,
            picks_made: 0,
            guesses: Vec::new(),
            is_in_doubt: false,
        }
    }

    /// Whether no run has made the choices so far.
    #[inline]
    pub(super) fn is_new(&self) -> bool {
        self.switches_made == self.switches.len() && self.picks_made == self.picks.len()
    }

    /// The number of the last switch.
    #[inline]
    pub(super) fn last_switch(&self) -> usize {
        self.switches_made - 1
    }

    /// Adds a switch to `first`. Only `runnable` threads can be tried in its place.
    pub(super) fn add_switch(&mut self, first: ThreadId, runnable: Threads, enabled: Threads) {
        let last = self.switches.last();
        let preempts = |it: &Switch| it.running.is_some_and(|running| running != it.chosen);
        self.switches.push(Switch {
            chosen: first,
            running: last.is_none_or(|it| it.chosen == first).then_some(first),
            spent: last.map_or(0, |it| it.spent.saturating_add(preempts(it).into())),
            enabled,
            untried: runnable & !only(first),
            wanted: 0,
            guessed: 0,
            last_turn: last.map(|_| self.start_of_turn(self.switches.len() - 1)),
        });
    }

    fn start_of_turn(&self, at: usize) -> usize {
        let goes_on = |_: &usize| self.switches[at].chosen == self.switches[at - 1].chosen;
        self.switches[at].last_turn.filter(goes_on).unwrap_or(at)
    }

    #[inline]
    pub(super) fn take_switch(&mut self) -> Result<ThreadId, Diverged> {
        let next_pick = self.picks.get(self.picks_made);
        let is_due = next_pick.is_none_or(|it| it.after > self.switches_made);
        let switch = self.switches.get(self.switches_made).filter(|_| is_due);
        self.switches_made += 1;
        Ok(switch.ok_or(Diverged)?.chosen)
    }

    /// Takes the first of `options` that is still to be tried, and that `is_possible`.
    #[inline]
    pub(super) fn take_pick(
        &mut self,
        options: usize,
        mut is_possible: impl FnMut(usize) -> bool,
    ) -> Result<Option<usize>, Diverged> {
        let after = self.switches_made;
        if options < 2 {
            return Ok((0..options).find(|&it| is_possible(it)));
        } else if self.is_new() {
            self.picks.push(Pick {
                taken: 0,
                options,
                after,
            });
        }
        self.picks_made += 1;
        let is_last = self.is_new();
        let pick = self.picks.get_mut(self.picks_made - 1);
        let pick =
            (pick.filter(|it| (it.after, it.options) == (after, options))).ok_or(Diverged)?;
        if !is_last {
            return Ok(Some(pick.taken).filter(|&it| is_possible(it)));
        }
        let taken = (pick.taken..options).find(|&it| is_possible(it));
        pick.taken = taken.unwrap_or(options - 1);
        Ok(taken)
    }

    /// Has `thread` tried at switch `at`, where the step was made that its next one races with.
    pub(super) fn reverse_race(&mut self, at: usize, thread: ThreadId) {
        self.ask_for(at, only(thread), false);
    }

    /// The same for any thread, as a guess.
    pub(super) fn guess_race(&mut self, at: usize) {
        self.ask_for(at, ALL, true);
    }

    fn ask_for(&mut self, at: usize, threads: Threads, is_guess: bool) {
        // Under a bound that may cost too much, where to take the whole turn from the other does not.
        let turn = self.switches[at].last_turn.filter(|_| self.bound.is_some());
        for at in turn.into_iter().chain([at]) {
            let switch = &mut self.switches[at];
            // If one was blocked there, any other may be what frees it.
            let threads = match threads & !switch.enabled {
                _ if Some(switch.spent) == self.bound => 0,
                0 => threads,
                _ => ALL,
            };
            match is_guess || self.guesses.last() >= Some(&at) {
                true => switch.guessed |= threads,
                false => switch.wanted |= threads,
            }
        }
    }

    /// From now on, a run that is too long does not show that loom gives up.
    pub(super) fn doubt(&mut self) {
        self.is_in_doubt = true;
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.is_in_doubt
    }

    pub(super) fn is_guess(&self) -> bool {
        !self.guesses.is_empty()
    }

    /// Leaves out all that follows the last guess.
    pub(super) fn abandon_guess(&mut self) {
        if let Some(&last) = self.guesses.last() {
            self.switches.truncate(last + 1);
            self.picks.retain(|it| it.after <= last);
        }
    }

    /// Changes the last choice that has another to try. Returns whether there was one.
    pub(super) fn advance(&mut self) -> bool {
        (self.switches_made, self.picks_made) = (0, 0);
        loop {
            let switches = self.switches.len();
            if let Some(pick) = self.picks.last_mut().filter(|it| it.after == switches) {
                pick.taken += 1;
                if pick.taken < pick.options {
                    return true;
                }
                self.picks.pop();
                continue;
            }
            let Some(switch) = self.switches.last_mut() else {
                return false;
            };
            self.guesses.pop_if(|last| *last == switches - 1);
            let mut due = switch.untried & switch.wanted;
            if due == 0 {
                due = switch.untried & switch.guessed;
                self.guesses.extend((due != 0).then_some(switches - 1));
            }
            if due != 0 {
                switch.chosen = ThreadId::new(due.trailing_zeros() as usize);
                switch.untried &= !only(switch.chosen);
                return true;
            }
            self.switches.pop();
        }
    }
}
