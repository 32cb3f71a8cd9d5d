//! The README's check of a user's own type. A doc test compiles no `#[test]`, so it is run here.

#[rustfmt::skip]
#[path = "readme/histogram.rs"]
mod histogram;

#[test]
fn the_readme_has_this_very_code() {
    let readme = include_str!("../../../README.md").replace('\r', "");
    assert!(readme.contains(&include_str!("readme/histogram.rs").replace('\r', "")));
}
