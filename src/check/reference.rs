//! What an accumulator does on one thread, and the properties as comparisons with that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use super::Property;
use super::scenario::Observation;
use super::subject::{Cast, Reading, Seen, Subject};
use super::trial::{Judge, NO_ACCESS};
use crate::model::rt::marks;
use crate::model::search::{self, Plan, Strategy};

/// Which orders of whole operations a scenario allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Turns {
    Any,
    /// Each update is followed by one read, for as long as there are reads.
    Alternating,
}

/// One order of whole operations: each snapshot with the updates before it, and the final value.
type Run = (Vec<(Seen, usize)>, Seen);

pub(super) struct Reference {
    subject: Arc<Subject>,
    cast: Cast,
    turns: Turns,
    /// For each read, what it can give, and the fewest updates that it then shows.
    values: Vec<BTreeMap<Seen, usize>>,
    /// The final values that can follow each sequence of snapshots.
    finals: BTreeMap<Vec<Seen>, BTreeSet<Seen>>,
    any_final: BTreeSet<Seen>,
    /// For each field, the sequences of its values. Empty if snapshots differ in shape.
    fields: Vec<BTreeSet<Vec<String>>>,
    /// Why the reference is not whole. Nothing can be judged then.
    failure: Option<String>,
}

impl Reference {
    pub(super) fn new(subject: &Arc<Subject>, cast: Cast, turns: Turns, deadline: Instant) -> Self {
        let model = {
            let subject = Arc::clone(subject);
            Arc::new(move || run_in_turns(&subject, cast, turns))
        };
        let mut plan = Plan::new(Strategy::DepthFirst { preemptions: None }, deadline);
        // An add that a spurious failure loses must not count as right.
        plan.tries_spurious = false;
        let found = search::explore(model, plan);
        let crash = found
            .crash
            .map(|_| "the code panics or deadlocks on one thread".to_owned());
        let mut reference = Self {
            subject: Arc::clone(subject),
            cast,
            turns,
            values: vec![BTreeMap::new(); cast.reads],
            finals: BTreeMap::new(),
            any_final: BTreeSet::new(),
            fields: Vec::new(),
            failure: found.limit.map(|limit| limit.to_string()).or(crash),
        };
        for (reads, last) in found.outcomes.into_keys() {
            for (values, &(seen, updates)) in reference.values.iter_mut().zip(&reads) {
                let fewest = values.entry(seen).or_insert(updates);
                *fewest = updates.min(*fewest);
            }
            let sequence = reads.into_iter().map(|(seen, _)| seen).collect();
            reference.finals.entry(sequence).or_default().insert(last);
            reference.any_final.insert(last);
        }
        reference.fields = reference.field_sequences().unwrap_or_default();
        reference
    }

    fn field_sequences(&self) -> Option<Vec<BTreeSet<Vec<String>>>> {
        let mut fields = Vec::new();
        for sequence in self.finals.keys() {
            let by_field = self.by_field(sequence)?;
            if fields.is_empty() {
                fields.resize(by_field.len(), BTreeSet::new());
            }
            (fields.len() == by_field.len()).then_some(())?;
            for (known, values) in fields.iter_mut().zip(by_field) {
                known.insert(values);
            }
        }
        Some(fields)
    }

    /// Each field's values over `sequence`, if the snapshots all have the same fields.
    fn by_field(&self, sequence: &[Seen]) -> Option<Vec<Vec<String>>> {
        let rows: Vec<_> = sequence
            .iter()
            .map(|&seen| self.subject.snapshots.fields(seen))
            .collect();
        let width = rows.first()?.len();
        let column = |field: usize| rows.iter().map(|row| row[field].clone()).collect();
        rows.iter()
            .all(|row| row.len() == width)
            .then(|| (0..width).map(column).collect())
    }

    fn text(&self, snapshots: impl IntoIterator<Item = Seen>) -> String {
        self.subject.snapshots.sequence(snapshots)
    }

    /// As for a read-and-reset counter, whose snapshots only make sense together.
    fn do_reads_write(&self) -> bool {
        self.cast.writers == 1 && self.any_final.len() > 1
    }

    fn inexact(&self, observation: &Observation) -> Option<String> {
        let sequence = observation
            .readers
            .first()
            .map(|one| snapshots(one))
            .unwrap_or_default();
        let finals = self.finals.get(&sequence);
        if finals.is_none() && self.turns == Turns::Alternating {
            let expected = self.text(self.finals.keys().next()?.iter().copied());
            let got = self.text(sequence);
            return Some(format!(
                "The events held {got}, where the merges give {expected}."
            ));
        }
        let finals = finals.unwrap_or(&self.any_final);
        (!finals.contains(&observation.last)).then(|| {
            let expected: Vec<_> = finals.iter().map(|&seen| self.text([seen])).collect();
            let (got, expected) = (self.text([observation.last]), expected.join(" or "));
            format!("The final value is {got}, where one thread would get {expected}.")
        })
    }

    fn inconsistent(&self, readings: &[Reading]) -> Option<String> {
        let sequence = snapshots(readings);
        let mut reads = sequence.iter().zip(&self.values);
        if let Some((&torn, _)) = reads.find(|(seen, values)| !values.contains_key(seen)) {
            let torn = self.text([torn]);
            return Some(format!(
                "The reader saw {torn}, a value that the accumulator never had."
            ));
        }
        (self.do_reads_write() && !self.finals.contains_key(&sequence)).then(|| {
            let sequence = self.text(sequence);
            format!("The reader saw {sequence}, which no order of the adds and reads gives.")
        })
    }

    fn regression(&self, readings: &[Reading]) -> Option<String> {
        let sequence = snapshots(readings);
        if self.finals.contains_key(&sequence) {
            return None;
        }
        // A value that never occurs at all is for `consistent` to report, unless it is a number
        // that falls where no run on one thread has it fall.
        let goes_back = match self
            .by_field(&sequence)
            .filter(|all| all.len() == self.fields.len())
        {
            Some(by_field) => by_field.iter().zip(&self.fields).any(|(values, known)| {
                let occurs = |value| known.iter().any(|sequence| sequence.contains(value));
                !known.contains(values)
                    && (values.iter().all(occurs)
                        || falls(values) && !known.iter().any(|one| falls(one)))
            }),
            None => sequence
                .iter()
                .zip(&self.values)
                .all(|(seen, known)| known.contains_key(seen)),
        };
        goes_back.then(|| {
            let sequence = self.text(sequence);
            format!("The reader saw {sequence}: a field went back to an earlier value.")
        })
    }

    fn unpublished(&self, readings: &[Reading]) -> Option<String> {
        readings
            .iter()
            .zip(&self.values)
            .find_map(|(reading, values)| {
                // A torn value has part of some update, and so comes after the start of the first.
                let shown = values.get(&reading.seen).copied().unwrap_or(1);
                (reading.published < shown).then(|| {
                    let (seen, input) = (self.text([reading.seen]), self.subject.input(shown - 1));
                    format!(
                        "The reader saw {seen}, and nothing orders it after what the writer did \
                     before adding {input}."
                    )
                })
            })
    }

    fn how_much(&self, updates: usize) -> &'static str {
        match updates {
            0 => "none of the adds",
            _ if updates < self.cast.adds => "some of the adds",
            _ => "all the adds",
        }
    }
}

/// Whether a field, given as `name: 3` or `3`, is a number that ever goes down.
fn falls(values: &[String]) -> bool {
    let number = |text: &String| text.rsplit(' ').next()?.parse::<f64>().ok();
    let numbers: Vec<_> = values.iter().filter_map(number).collect();
    numbers.windows(2).any(|pair| pair[1] < pair[0])
}

fn snapshots(readings: &[Reading]) -> Vec<Seen> {
    readings.iter().map(|reading| reading.seen).collect()
}

fn run_in_turns(subject: &Arc<Subject>, cast: Cast, turns: Turns) -> Run {
    let (mut writers, mut readers) = subject.open(Cast { readers: 1, ..cast });
    let (reader, mut reads, mut updates) = (&mut readers[0], Vec::new(), 0);
    loop {
        let mut busy: Vec<_> = writers
            .iter_mut()
            .filter(|writer| !writer.is_done())
            .collect();
        let may_read = reads.len() < cast.reads;
        let turn = match turns {
            _ if busy.is_empty() && !may_read => return (reads, reader.read().seen),
            Turns::Any => marks::choose(busy.len() + usize::from(may_read)),
            Turns::Alternating if may_read && reads.len() < updates => busy.len(),
            Turns::Alternating => 0,
        };
        match busy.get_mut(turn) {
            Some(writer) => {
                writer.update();
                updates += 1;
            }
            None => reads.push((reader.read().seen, updates)),
        }
    }
}

impl Judge<Observation> for Reference {
    fn violation(&self, observation: &Observation, property: Property) -> Option<String> {
        let mut readers = observation.readers.iter();
        match property {
            _ if self.failure.is_some() || observation.is_blind => None,
            Property::Exact => self.inexact(observation),
            Property::Consistent => readers.find_map(|one| self.inconsistent(one)),
            Property::Monotonic => readers.find_map(|one| self.regression(one)),
            Property::Publishes => readers.find_map(|one| self.unpublished(one)),
            _ => None,
        }
    }

    fn show(&self, observation: &Observation, property: Property) -> Vec<String> {
        if property == Property::Exact || self.cast.reads == 0 {
            return vec![self.text([observation.last])];
        }
        observation
            .readers
            .iter()
            .map(|one| self.text(snapshots(one)))
            .collect()
    }

    fn doubt(&self, observations: &BTreeSet<&Observation>) -> Option<String> {
        if self.failure.is_some() {
            return self.failure.clone();
        }
        if observations.iter().any(|observation| observation.is_blind) {
            return Some(NO_ACCESS.to_owned());
        }
        if self.cast.reads == 0 || self.turns == Turns::Alternating {
            return None;
        }
        let possible = self.values.iter().flat_map(BTreeMap::values);
        let possible: BTreeSet<_> = possible.map(|&updates| self.how_much(updates)).collect();
        if possible.len() < 2 {
            return Some("the inputs never change what the reader sees".to_owned());
        }
        let readers = observations
            .iter()
            .flat_map(|observation| &observation.readers);
        let reads = readers.flat_map(|readings| readings.iter().zip(&self.values));
        let shown = reads.filter_map(|(reading, values)| values.get(&reading.seen));
        let reached: BTreeSet<_> = shown.map(|&updates| self.how_much(updates)).collect();
        let missed = possible.difference(&reached).next()?;
        Some(format!(
            "the reader never saw {missed}, so the threads did not race as they should"
        ))
    }
}
