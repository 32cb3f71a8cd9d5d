//! Checks accumulus from outside.
