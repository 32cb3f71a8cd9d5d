//! A load that may read two stores of the same value needs to read only the older.
//!
//! Its thread cannot tell them apart. If the older store releases no more than the newer, then
//! reading it orders less and rules out fewer later reads. So whatever can follow the newer read can
//! follow the older one, at no higher price, and with every data race that it had.
//!
//! That does not hold for a `SeqCst` load, or after a `SeqCst` fence, where passing over a store puts
//! the load before it. Nor does it for what may be an address, since two of those can be equal in one
//! run and differ in the next.

use super::prices::Budget;
use crate::model::engine::picks::Pick;
use crate::model::event::clock::covers;
use crate::model::event::graph::{Graph, Source};
use crate::model::event::id::ObjectId;

/// No allocation is at a lower address.
const LEAST_ADDRESS: u64 = 1 << 16;

/// Drops from a load's stale `picks` those for which an older one stands in. A pick that leaves
/// `budget` is free. Returns the pick that stands in for the newest store, which it drops too.
pub(super) fn keep_oldest(
    graph: &Graph,
    object: ObjectId,
    picks: &mut Vec<(Pick, Budget)>,
    budget: Budget,
) -> Pick {
    let store = |pick| match pick {
        Pick::Stale(store) => store,
        _ => graph.objects[object].newest,
    };
    let free = picks.iter().filter(|it| it.1 == budget).map(|it| it.0);
    let free: Vec<_> = free.collect();
    let oldest = |pick| {
        let older = (free.iter()).filter(|&&it| stands_in(graph, object, store(it), store(pick)));
        older.copied().min_by_key(|&it| graph.rank(store(it)))
    };
    let first = oldest(Pick::Newest).unwrap_or(Pick::Newest);
    picks.retain(|&(pick, _)| pick != first && oldest(pick).is_none());
    first
}

fn stands_in(graph: &Graph, object: ObjectId, old: Source, new: Source) -> bool {
    let value = graph.value(object, new);
    let Some(later) = new.event() else {
        return false;
    };
    graph.value(object, old) == value
        && value < LEAST_ADDRESS
        && graph.rank(old) < graph.rank(new)
        && old.event().is_none_or(|earlier| {
            // With other causes, the run would not show the same conflicts.
            graph.events[earlier].is_in(graph.causes(later))
                && covers(graph.released(later), graph.released(earlier))
        })
}
