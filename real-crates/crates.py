"""The published crates that are checked, and how each runs its own loom tests."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Suite:
    """A crate that has loom tests."""

    name: str
    version: str
    # The name of the test file, or None for the tests inside the library.
    target: str | None = "loom"
    # The preemption bound, for both engines.
    bound: int | None = None
    features: tuple[str, ...] = ()
    dev_dependencies: tuple[str, ...] = ()
    # Tests that are left out.
    skipped: tuple[str, ...] = ()
    # The files whose orderings are weakened.
    weakened: tuple[str, ...] = ()
    # Takes the place of lib.rs, to leave out modules that have no loom tests.
    root: str | None = None
    # For each test that finds a fault which the crate really has, words from the report.
    known_faults: dict[str, str] = field(default_factory=dict)
    # Tests that must pass here even if loom does not finish them.
    slow_on_loom: tuple[str, ...] = ()
    # Only the tests with this in their names are run.
    only: str = ""
    # Whether the crate itself is optimised. The engines always are.
    is_optimised: bool = True
    is_quick: bool = False


SUITES = (
    Suite("left-right", "0.11.8", weakened=("src/read.rs", "src/write.rs"), is_quick=True),
    Suite(
        "concurrent-queue",
        "2.5.0",
        bound=2,
        features=("loom",),
        weakened=("src/single.rs", "src/bounded.rs", "src/unbounded.rs"),
    ),
    Suite(
        "event-listener",
        "5.4.2",
        features=("loom",),
        dev_dependencies=("waker-fn",),
        weakened=("src/lib.rs", "src/intrusive.rs"),
        is_quick=True,
    ),
    Suite(
        "crossbeam-epoch",
        "0.9.21",
        bound=1,
        features=("loom",),
        weakened=("src/internal.rs", "src/sync/queue.rs", "src/sync/list.rs"),
    ),
    Suite(
        "metrics-util",
        "0.21.0",
        target=None,
        bound=5,
        weakened=("src/storage/bucket.rs",),
        root="pub mod storage { pub mod bucket; }",
    ),
    Suite("bytes", "1.12.2", target=None, only="fuzz", is_quick=True),
    Suite(
        "oneshot",
        "0.2.1",
        features=("loom", "std", "async"),
        # That test waits on the real clock.
        skipped=("send_recv_different_threads",),
        known_faults={"poll_then_drop_receiver_during_send": "Channel."},
        is_quick=True,
    ),
    Suite("parking", "2.2.1", features=("loom",), weakened=("src/lib.rs",), is_quick=True),
    Suite("st3", "0.4.1", bound=1),
    Suite("diatomic-waker", "0.2.3", target=None, bound=1, dev_dependencies=("waker-fn",)),
    Suite(
        "tokio",
        "1.55.1",
        target=None,
        bound=2,
        features=("rt-multi-thread", "sync", "time", "test-util", "io-util", "fs"),
        dev_dependencies=("futures", "tokio-test"),
        is_optimised=False,
    ),
    # Unoptimised, most of its tests overflow stock loom's stacks.
    Suite(
        "thingbuf",
        "0.1.6",
        target=None,
        bound=2,
        dev_dependencies=("futures-util", "tracing", "tracing-subscriber"),
        known_faults={
            f"mpsc::tests::mpsc_{test}": "Use after free"
            for test in (
                "async::rx_close_unconsumed_spsc",
                "async::spsc_send_recv_in_order_wrap",
                "blocking::spsc_send_recv_in_order_wrap",
                "blocking::spsc_send_recv_in_order_skip_wrap",
            )
        }
        # The same write, in an execution where it comes just before the drop.
        | {"mpsc::tests::mpsc_blocking::rx_close_unconsumed_spsc": "Data race on last"},
    ),
    Suite(
        "maitake-sync",
        "0.3.0",
        target=None,
        bound=2,
        dev_dependencies=("futures", "futures-util", "tokio-test", "tracing", "tracing-subscriber"),
        known_faults={
            f"semaphore::tests::loom::{test}": "Use after free"
            for test in ("close", "concurrent_close")
        },
        is_optimised=False,
    ),
    Suite(
        "sharded-slab",
        "0.1.7",
        target=None,
        bound=2,
        features=("loom",),
        dev_dependencies=("proptest", "slab", "indexmap"),
        is_optimised=False,
    ),
    Suite(
        "sdd",
        "4.10.5",
        target=None,
        bound=2,
        features=("loom",),
        dev_dependencies=("static_assertions",),
        is_optimised=False,
    ),
    Suite("haphazard", "0.1.8", bound=2, slow_on_loom=("folly_cleanup",)),
)

# It has no tests to run, but others use loom through it.
SUPPORT = Suite("crossbeam-utils", "0.8.23")
# The crates that depend on these need their `loom` feature.
USED_WITH_LOOM = (SUPPORT.name, "concurrent-queue", "parking")

# Each crate switches to loom under a name of its own.
CFGS = (
    "loom",
    "crossbeam_loom",
    "crossbeam_sanitize",
    "diatomic_waker_loom",
    "oneshot_loom",
    "st3_loom",
)


@dataclass(frozen=True)
class Swap:
    """A crate with no loom tests. Its imports are swapped, and `checks/` has our tests of it."""

    name: str
    version: str
    files: tuple[str, ...]
    weakened: tuple[str, ...] = ()


SWAPS = (
    Swap("arc-swap", "1.9.5", ("src/**/*.rs",)),
    Swap("thread_local", "1.1.10", ("src/lib.rs", "src/thread_id.rs")),
    Swap(
        "prometheus",
        "0.14.0",
        ("src/histogram.rs", "src/atomic64.rs"),
        weakened=("src/histogram.rs",),
    ),
)
