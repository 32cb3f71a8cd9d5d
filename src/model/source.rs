//! What the source code calls things: locations, and the names of objects.

use std::collections::BTreeMap;
use std::path::Path;

use super::rt::event::{Action, Site};
use super::rt::execution::Execution;

/// For each object, the name that it was given, or else the shortest that the source has for it.
pub(super) fn object_names(execution: &Execution) -> Vec<String> {
    let mut receivers = BTreeMap::new();
    let mut found = vec![None::<String>; execution.objects.len()];
    for event in &execution.log {
        if let (Some(object), Action::Count { .. }) = (event.object, event.action) {
            // Each handle has its own name, and a drop has no line of source.
            found[object] = Some("Arc".to_owned());
        } else if let (Some(object), Some(site)) = (event.object, event.site) {
            let receiver = receivers.entry(site).or_insert_with(|| receiver_at(site));
            let names = [found[object].take(), receiver.clone()];
            found[object] = names.into_iter().flatten().min_by_key(String::len);
        }
    }
    let given = execution.labels.iter().flat_map(|labels| &labels.objects);
    let name = |(index, name): (usize, &Option<String>)| {
        let id = execution.objects[index].id;
        match (given.clone().find(|(named, _)| *named == id), name) {
            (Some((_, given)), _) => given.clone(),
            (None, Some(only)) if found.iter().filter(|other| *other == name).count() == 1 => {
                only.clone()
            }
            // `buckets[i]` may be a different atomic each time.
            (None, _) => format!("{}#{index}", name.as_deref().unwrap_or_default()),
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

/// In `self.buckets[i].load(..)`, `buckets[i]`. `None` if the source is not at hand.
fn receiver_at(site: Site) -> Option<String> {
    let folder = std::env::current_dir().ok()?;
    // A path is relative to the workspace, and a test runs in its package.
    let read = |root: &Path| std::fs::read_to_string(root.join(site.file())).ok();
    let source = folder.ancestors().find_map(read)?;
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
