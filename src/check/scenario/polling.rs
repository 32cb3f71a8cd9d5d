//! One thread updates while others read. With adds this is `heartbeat`, and with merges
//! `driver-read`.

use super::{Observation, Scene, conclude, role, together};

pub(super) fn play(mut scene: Scene, writing: &'static str, reading: &'static str) -> Observation {
    let (writer, reads) = (scene.writers.remove(0), scene.reads);
    let readers = scene.readers.into_iter();
    let (_writer, readers) = together(
        scene.is_reversed,
        role(writing, move || writer.finish()),
        readers
            .map(|reader| role(reading, move || reader.finish(reads)))
            .collect(),
    );
    conclude(readers, None)
}
