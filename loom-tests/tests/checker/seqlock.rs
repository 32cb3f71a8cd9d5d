//! Ten broken seqlocks are caught, and the audit explains the correct one.

use accumulus::check::{AuditedOrdering, Coverage, Property, Verdict};
use loom_tests::seqlock::{Flaw, check};

#[test]
fn the_correct_seqlock_holds_within_its_spin_bound() {
    let report = check(Flaw::None).run();
    assert_eq!(report.verdict(), Verdict::Holds, "{report}");
    assert!(
        report
            .findings()
            .iter()
            .all(|finding| finding.coverage() == Coverage::Bounded)
    );
}

#[test]
fn each_broken_seqlock_is_caught_tearing() {
    use Flaw::*;
    let of_ordering = [
        NoReleaseFence,
        NoAcquireFence,
        RelaxedPublish,
        RelaxedFirstLoad,
        ReleaseStoreForFence,
        AcquireLoadForFence,
    ];
    for flaw in of_ordering
        .into_iter()
        .chain([NoOddMark, NoOddCheck, NoSecondLoad, EarlyPublish])
    {
        let report = check(flaw).claims([Property::Consistent]).run();
        assert_eq!(report.violated(), [Property::Consistent].into(), "{flaw:?}");
        let needs_weak_memory = report.counterexample().unwrap().has_stale_read();
        assert_eq!(needs_weak_memory, of_ordering.contains(&flaw), "{flaw:?}");
    }
}

#[test]
fn each_ordering_of_the_correct_seqlock_is_needed() {
    let audit = check(Flaw::None).audit().unwrap();
    let orderings: Vec<_> = audit
        .orderings()
        .iter()
        .map(AuditedOrdering::ordering)
        .collect();
    assert_eq!(orderings, ["Release", "Release", "Acquire", "Acquire"]);
    for site in audit.orderings() {
        assert!(site.is_needed() && site.inconclusive().is_none(), "{audit}");
        assert_eq!(site.breaks(), Some(Property::Consistent), "{audit}");
        assert!(site.location().contains("seqlock.rs:"), "{audit}");
    }
}

#[test]
fn a_needless_seq_cst_is_not_judged_beside_a_wait() {
    let audit = check(Flaw::NeedlessSeqCst).audit().unwrap();
    let unjudged = audit
        .orderings()
        .iter()
        .filter(|site| site.inconclusive().is_some());
    let unjudged: Vec<_> = unjudged
        .map(|site| (site.ordering(), site.is_needed()))
        .collect();
    assert_eq!(unjudged, [("SeqCst", true)]);
}

#[test]
fn broken_code_is_not_audited() {
    let report = check(Flaw::NoAcquireFence).audit().unwrap_err();
    assert!(report.violated().contains(&Property::Consistent));
}
