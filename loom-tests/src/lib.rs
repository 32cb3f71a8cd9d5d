//! Checks accumulus from outside, as a customer does. This library holds what the tests share.

pub mod litmus;
pub mod oracle;
