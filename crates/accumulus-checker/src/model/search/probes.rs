//! Runs an execution again, wherever it rests on something that the search takes for granted.

use super::hidden_state::Reorderings;
use super::load_buffering::KnownRaces;
use super::loops::SoloRuns;
use super::plan::Plan;
use super::runner::{Discovery, Runner};
use super::suspects::Suspects;
use crate::model::engine::Run;
use crate::model::rt::ending::Ending;
use crate::model::rt::fault::Crash;
use crate::model::rt::state::State;

const MOST_TIES: usize = 400;

/// What has been tested already. Each part of a search inherits this from the part that it came from,
/// so that the number of workers changes nothing.
#[derive(Clone, Default)]
pub(super) struct Probes {
    pub(super) reorderings: Reorderings,
    pub(super) solo_runs: SoloRuns,
    pub(super) suspects: Suspects,
    pub(super) known_races: KnownRaces,
    /// A bit for each claim that is known to be violated, and whether there is a known fault.
    pub(super) violated: u32,
    pub(super) has_fault: bool,
    ties: usize,
}

impl Probes {
    /// `classify` gives a bit for each claim that an outcome violates.
    pub(super) fn try_all<T: Ord + Send + 'static>(
        &mut self,
        (runner, plan): (&Runner<T>, &Plan<T>),
        (state, ending, run): (&State, &Ending, Run),
        outcome: Option<&T>,
        classify: impl Fn(&T) -> u32,
    ) -> Option<Discovery<T>> {
        let (violated, has_fault) = (self.violated, self.has_fault);
        let is_sound = state.crash.is_none() && !state.has_race();
        let is_news = |rerun: &State, outcome: Option<&T>| match &rerun.crash {
            Some(Crash::Refused) => false,
            None if !rerun.has_race() => outcome.is_some_and(|it| classify(it) & !violated != 0),
            // A fault that this run shows as well needs no other witness.
            _ => !has_fault && is_sound,
        };
        let of_loops =
            (self.solo_runs).try_loops(runner, state, ending, plan.is_follow_up, &is_news);
        if plan.is_follow_up {
            return of_loops;
        }
        let is_whole = ending.loops.is_empty() && ending.explored == state.graph.events.len();
        let seeks_hidden_state = plan.seeks_hidden_state
            && !plan.rules.has_hidden_state
            && run == Run::Allowed
            && is_sound
            && is_whole;
        of_loops
            .or_else(|| self.solo_runs.try_spurious_run(runner, state))
            .or_else(|| (!has_fault && is_sound).then(|| self.suspects.try_all(runner, state))?)
            .or_else(|| {
                seeks_hidden_state
                    .then(|| self.reorderings.try_orders(runner, state, outcome, plan))?
            })
    }

    /// Whether one more witness as long as the best is worth a look, in case it reads better.
    pub(super) fn may_try_tie(&mut self) -> bool {
        self.ties += 1;
        self.ties <= MOST_TIES
    }
}
