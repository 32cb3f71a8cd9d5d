//! What the source code calls things: locations, and the names of objects.

use std::collections::BTreeMap;
use std::path::Path;

use crate::model::event::op::StepKind;
use crate::model::event::order::Site;
use crate::model::event::schedule::Numbering;
use crate::model::rt::state::State;

/// For each object, the name that it was given, or else the shortest that the source has for it.
pub(super) fn object_names(state: &State) -> Vec<String> {
    let mut receivers = BTreeMap::new();
    let mut found = vec![None::<String>; state.objects.len()];
    let done = state.graph.events.iter().map(|event| event.op);
    let ops = done.chain(state.threads.iter().filter_map(|thread| thread.pending));
    // Numbered as they are first used in a step.
    let mut numbers = Numbering::default();
    for op in ops.filter(|op| op.object < state.objects.len() && op.method.step.is_some()) {
        let object = op.object;
        numbers.number(object);
        if op.method.step == Some(StepKind::Count) {
            // Each handle has its own name, and a drop has no line of source.
            found[object] = Some("Arc".to_owned());
        } else if let Some(site) = op.site {
            let receiver = receivers.entry(site).or_insert_with(|| receiver_at(site));
            let names = [found[object].take(), receiver.clone()];
            found[object] = names.into_iter().flatten().min_by_key(String::len);
        }
    }
    let given = state.labels.iter().flat_map(|labels| &labels.objects);
    let name = |(index, name): (usize, &Option<String>)| {
        let id = state.objects[index].id;
        match (given.clone().find(|(named, _)| *named == id), name) {
            (Some((_, given)), _) => given.clone(),
            (None, Some(only)) if found.iter().filter(|other| *other == name).count() == 1 => {
                only.clone()
            }
            // `buckets[i]` may be a different atomic each time.
            (None, Some(name)) => format!("{name}#{}", numbers.number(index)),
            (None, None) if state.objects[index].id == 0 => String::new(),
            (None, None) => format!("#{}", numbers.number(index)),
        }
    };
    found.iter().enumerate().map(name).collect()
}

/// `file:line`. This crate's own files lose the folder that cargo happened to unpack them in.
pub(crate) fn location(site: Site) -> String {
    let own_root = file!().rsplit_once("src").map_or("", |(root, _)| root);
    let file = site.file().strip_prefix(own_root).unwrap_or(site.file());
    format!("{file}:{}", site.line())
}

/// The text of the file that `site` is in, if it is at hand.
pub(crate) fn read(site: Site) -> Option<String> {
    // A path is relative to the workspace, and a test runs in its package.
    let read = |root: &Path| std::fs::read_to_string(root.join(site.file())).ok();
    std::env::current_dir().ok()?.ancestors().find_map(read)
}

/// In `self.buckets[i].load(..)`, `buckets[i]`. `None` if the source is not at hand.
fn receiver_at(site: Site) -> Option<String> {
    let source = read(site)?;
    let mut lines: Vec<_> = source.lines().take(site.line() as usize).collect();
    let last: String = lines
        .pop()?
        .chars()
        .take(site.column() as usize - 1)
        .collect();
    let before = format!("{}{}", lines.pop().unwrap_or_default(), last.trim_start());
    let before = if last.trim() == "." { &before } else { &last };

    let expression = before.strip_suffix('.')?;
    let mut depth = 0;
    let starts_after = expression.rfind(|c: char| {
        depth += i32::from(")]".contains(c)) - i32::from("([".contains(c));
        depth < 0 || depth == 0 && !(c.is_alphanumeric() || "_.([".contains(c))
    });
    let receiver = expression.get(starts_after.map_or(0, |at| at + 1)..)?;
    let receiver = receiver.strip_prefix("self.").unwrap_or(receiver);
    (!receiver.is_empty()).then(|| receiver.to_owned())
}
