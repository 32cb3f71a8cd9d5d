//! A counterexample as text: what went wrong, the steps that matter, and what would prevent it.
//!
//! A failure in a real crate takes a hundred steps, of which a dozen explain it. Those are the odd
//! reads with their stores, the notes, the ends of the threads, and the places where one thread
//! reads what another wrote. The others are folded away.

use std::collections::BTreeSet;
use std::fmt;

use comfy_table::ContentArrangement;

use super::counterexample::Counterexample;
use super::table::plain_table;
use crate::model::trace::Step;

/// With the text round it, a table of this many rows fits on one screen.
const MOST_ROWS: usize = 20;
/// How many stale or early reads get a sentence.
const MOST_SENTENCES: usize = 2;

/// `{}` folds a long trace, and `{:#}` shows every step.
impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = match f.alternate() {
            true => (0..self.trace.len()).collect(),
            false => steps_that_matter(&self.trace),
        };
        let lanes = self.lanes();
        let mut table = plain_table();
        // Wrapping would make a trace of many threads unreadable.
        table.set_content_arrangement(ContentArrangement::Disabled);
        let names = lanes.iter().map(|&thread| &*self.threads[thread]);
        table.set_header(["#"].into_iter().chain(names).chain(["source"]));
        for &index in &shown {
            let step = &self.trace[index];
            let cell = |&thread: &usize| (thread == step.thread).then(|| step.to_string());
            let cells = lanes.iter().map(cell).chain([step.location.clone()]);
            let number = (index + 1).to_string();
            table.add_row(
                [number]
                    .into_iter()
                    .chain(cells.map(Option::unwrap_or_default)),
            );
        }
        let (property, label) = (self.saved.property, &self.saved.label);
        write!(
            f,
            "`{property}` is violated: {label}\n{}\n\n{table}",
            self.explanation
        )?;
        if shown.len() < self.trace.len() {
            let (shown, all) = (shown.len(), self.trace.len());
            write!(
                f,
                "\nThese are {shown} of {all} steps. Print the counterexample with `{{:#}}` for all."
            )?;
        }
        let sentences = self.odd_reads();
        if !sentences.is_empty() {
            write!(f, "\n\n{}", sentences.join("\n"))?;
        }
        Ok(())
    }
}

impl Counterexample {
    /// What the first few stale or early reads did, and which orderings would prevent it.
    pub(crate) fn odd_reads(&self) -> Vec<String> {
        let sentence = |(index, step): (usize, &Step)| {
            let what = match (step.missed, step.reads_from) {
                (Some(store), _) => format!("is STALE: it misses the store of step {}", store + 1),
                (_, Some(store)) if step.early => {
                    format!(
                        "is EARLY: it reads the store of step {} (load buffering)",
                        store + 1
                    )
                }
                _ => "is STALE: it reads an older store than the newest".to_owned(),
            };
            let changes = step
                .cure
                .iter()
                .map(|(step, order)| format!("{order} at step {}", step + 1));
            let cure = match Vec::from_iter(changes).join(" and ") {
                changes if changes.is_empty() => {
                    "The memory model allows that, and no Release or Acquire prevents it.\n\
                     It may take SeqCst on both, and on what each thread does next to them."
                        .to_owned()
                }
                changes => format!("{changes} would prevent that."),
            };
            let separator = if step.cure.is_empty() { "\n" } else { " " };
            format!("Step {} {what}.{separator}{cure}", index + 1)
        };
        odd_reads(&self.trace).map(sentence).collect()
    }
}

/// Those with a cure first.
fn odd_reads(steps: &[Step]) -> impl Iterator<Item = (usize, &Step)> {
    let mut odd: Vec<_> = steps
        .iter()
        .enumerate()
        .filter(|(_, it)| it.stale || it.early)
        .collect();
    let has_cure = odd.iter().any(|(_, step)| !step.cure.is_empty());
    odd.retain(|(_, step)| !step.cure.is_empty() || !has_cure);
    odd.into_iter()
        .take(if has_cure { MOST_SENTENCES } else { 1 })
}

fn steps_that_matter(steps: &[Step]) -> BTreeSet<usize> {
    let backwards = || steps.iter().enumerate().rev();
    let odd = odd_reads(steps).map(|(index, step)| {
        let cure = step.cure.iter().map(|&(step, _)| step);
        cure.chain([index])
            .chain(step.missed)
            .chain(step.reads_from)
            .collect()
    });
    let threads: BTreeSet<_> = steps.iter().map(|step| step.thread).collect();
    let ends = threads.into_iter().map(|thread| {
        let own = backwards().filter(|(_, step)| step.thread == thread);
        own.map(|(index, _)| index).take(2).collect()
    });
    // The last step's object is where a race or a use after free is.
    let last = steps.last();
    let rival = backwards().find(|(_, it)| {
        last.is_some_and(|last| it.field == last.field && it.thread != last.thread)
    });
    let notes = backwards().filter(|(_, step)| step.is_note());
    let crossings = backwards().filter_map(|(index, step)| {
        let store = step
            .reads_from
            .filter(|&it| steps.get(it).is_some_and(|it| it.thread != step.thread))?;
        Some(vec![store, index])
    });
    // A read that another thread's write came just too late for.
    let near_misses = backwards().filter_map(|(index, step)| {
        let mut later = steps.iter().enumerate().skip(index + 1);
        let (next, other) = later.find(|(_, it)| it.field == step.field && step.field.is_some())?;
        (other.thread != step.thread && other.value != step.value).then(|| vec![index, next])
    });
    let singles = |(index, _): (usize, &Step)| vec![index];
    let groups = (odd
        .chain(ends)
        .chain(rival.map(singles))
        .chain(notes.map(singles)))
    .chain(crossings)
    .chain(near_misses)
    .chain(backwards().map(singles));

    let mut shown = BTreeSet::new();
    for group in groups {
        let new: Vec<usize> = group
            .into_iter()
            .filter(|it| *it < steps.len() && !shown.contains(it))
            .collect();
        if shown.len() + new.len() <= MOST_ROWS {
            shown.extend(new);
        }
    }
    shown
}
