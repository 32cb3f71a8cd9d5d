//! What loom reports as leaked, in its words.
//!
//! The checker reports a model `Arc` that is never dropped. So each thing whose leak fails a test
//! holds one, and the type in it says what the thing was.

use std::any::type_name;

use accumulus_checker::model::sync::Arc;

#[derive(Debug)]
pub(crate) struct Allocation;

#[derive(Debug)]
pub(crate) struct Message;

/// What a thing of this kind holds.
#[track_caller]
pub(crate) fn token<T>(kind: T) -> Arc<T> {
    let handle = std::sync::Arc::new(kind);
    // Of a handle that std shares, only the leak is seen. So its drop is no step, as in loom.
    Arc::from_std(std::sync::Arc::clone(&handle))
}

/// For the leak of an `Arc` of this type.
pub(crate) fn headline(leaked: &str) -> &'static str {
    if leaked == type_name::<Allocation>() {
        "Allocation leaked"
    } else if leaked == type_name::<Message>() {
        "Messages leaked"
    } else {
        "Arc leaked"
    }
}
