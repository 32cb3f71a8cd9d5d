//! What one engine found in all of a trial's spawn orders together.

use std::collections::BTreeSet;

use super::{Coverage, Engine};
use crate::model::findings::{Findings, Witness};

pub(super) struct Evidence<T> {
    pub(super) engine: Engine,
    pub(super) is_sampled: bool,
    /// One for each spawn order.
    pub(super) searches: Vec<Findings<T>>,
    /// Why finding nothing would prove nothing, apart from the searches' own limits.
    pub(super) doubt: Option<String>,
}

impl<T: Ord> Evidence<T> {
    pub(super) fn outcomes(&self) -> BTreeSet<&T> {
        self.searches
            .iter()
            .flat_map(|search| search.outcomes.keys())
            .collect()
    }

    pub(super) fn executions(&self) -> u64 {
        self.searches.iter().map(|search| search.executions).sum()
    }

    pub(super) fn any(&self, found: impl Fn(&Findings<T>) -> bool) -> bool {
        self.searches.iter().any(found)
    }

    /// Why this is no evidence that anything holds.
    pub(super) fn cause(&self) -> Option<String> {
        let limit = self
            .searches
            .iter()
            .find_map(|search| search.limit.as_ref());
        limit
            .map(ToString::to_string)
            .or_else(|| self.doubt.clone())
    }

    pub(super) fn bounds(&self) -> Option<String> {
        let bounds: BTreeSet<_> = self
            .searches
            .iter()
            .flat_map(|search| &search.bounds)
            .collect();
        let bounds: Vec<_> = bounds.iter().map(ToString::to_string).collect();
        (!bounds.is_empty()).then(|| bounds.join("; "))
    }

    pub(super) fn coverage(&self) -> Coverage {
        if self.cause().is_some() {
            Coverage::Partial
        } else if self.is_sampled {
            Coverage::Sampled
        } else if self.bounds().is_some() {
            Coverage::Bounded
        } else {
            Coverage::Exhaustive
        }
    }

    /// The simplest of `witnesses`, and its spawn order.
    pub(super) fn simplest<'a, I>(
        &'a self,
        witnesses: impl Fn(&'a Findings<T>) -> I,
    ) -> Option<(usize, &'a Witness)>
    where
        I: IntoIterator<Item = &'a Witness>,
    {
        let all = self
            .searches
            .iter()
            .enumerate()
            .flat_map(|(order, search)| {
                witnesses(search)
                    .into_iter()
                    .map(move |witness| (order, witness))
            });
        all.min_by_key(|(_, witness)| witness.cost)
    }
}
