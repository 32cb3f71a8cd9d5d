//! Stands in for [`std::hint`].

use super::rt;

/// As [`std::hint::spin_loop`]. A loop that waits for another thread must call this.
///
/// Once a turn of the loop repeats the one before, the checker stops varying that execution, and
/// the verdict's coverage is `bounded`.
#[inline]
pub fn spin_loop() {
    if rt::is_checking() {
        rt::spins::spin();
    } else {
        std::hint::spin_loop();
    }
}
