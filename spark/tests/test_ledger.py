"""What the driver makes of its messages, in every order of their arrival."""

import itertools
import random

import pytest
from accumulus._transport import Inbox
from accumulus.spark import Counts, Max, Sample, Snapshot, Sum, Total
from tasks import run_task, same


def outcomes(commits, measure=None):
    """A commit is a stage, a task, a partition and its rows."""
    measure, messages = measure or Sum(same), []
    for stage, task, partition, rows in commits:
        list(run_task([measure], rows, messages, partition=partition, stage=stage, task=task))
    found = set()
    for order in itertools.permutations(messages):
        inbox = Inbox()
        inbox.extend(list(order))
        now = Total(inbox, 3, measure).snapshot()
        value = now.value if isinstance(measure, Sum) else None
        found.add((value, now.complete, now.stale, now.changed))
    return found


FIRST = [(1, 10, 0, [1]), (1, 11, 1, [2]), (1, 12, 2, [4])]


@pytest.mark.parametrize(
    ("commits", "outcome"),
    [
        pytest.param([*FIRST, (1, 20, 1, [2])], (7, True, (), ()), id="the same again"),
        pytest.param([*FIRST, (1, 20, 1, [20])], (25, False, (0, 2), (1,)), id="half a rerun"),
        pytest.param([*FIRST, (2, 13, 1, [20])], (25, False, (0, 2), (1,)), id="half a new job"),
        pytest.param(
            [*FIRST, (1, 20, 0, [1]), (1, 22, 1, [20]), (1, 25, 2, [40])],
            (61, True, (), ()),
            id="a rerun with gaps, whose first partition is as before",
        ),
        pytest.param(
            [*FIRST[:2], (1, 20, 2, [40]), (1, 21, 0, [10]), (1, 22, 1, [20])],
            (70, True, (), ()),
            id="a rerun that begins with the partition that had failed",
        ),
        pytest.param(
            [FIRST[0], FIRST[2], (1, 20, 0, [10]), (1, 21, 1, [20])],
            (34, False, (2,), (0,)),
            id="a gap within the first attempt",
        ),
        pytest.param(
            [*FIRST, (2, 13, 0, [10]), (2, 15, 1, [20]), (2, 19, 2, [40])],
            (70, True, (), ()),
            id="a new job with gaps",
        ),
        pytest.param(
            [*FIRST, (1, 13, 1, [20])], (25, False, (0, 1, 2), (1,)), id="two values in one attempt"
        ),
    ],
)
def test_a_total_is_complete_if_it_is_of_the_latest_attempt(commits, outcome):
    assert outcomes(commits) == {outcome}


def test_attempts_that_are_worked_out_from_task_ids_agree_with_the_true_ones():
    generator = random.Random(3)
    for _ in range(100):
        # Each attempt has other rows. It computes some partitions, and may leave gaps in its ids.
        attempts = [generator.sample(range(3), generator.randint(1, 3)) for _ in range(2)]
        commits, task, has_gaps = [], 0, generator.random() < 0.5
        for attempt, partitions in enumerate(attempts):
            task += 1
            for partition in partitions:
                task += 1 + (has_gaps and generator.random() < 0.5)
                commits.append((1, task, partition, [10**attempt * 2**partition]))
        first, last = map(set, attempts)
        truly_stale = first - last if first & last else set()

        [(value, complete, stale, _)] = outcomes(commits)
        assert value == sum(2**it for it in first - last) + sum(10 * 2**it for it in last)
        assert set(stale) >= truly_stale
        assert has_gaps or set(stale) == truly_stale
        assert complete == (len(first | last) == 3 and not stale)


@pytest.mark.parametrize("measure", [Max(same), Counts(same), Sample(same, 5)])
def test_other_rows_are_a_change_and_another_order_is_not(measure):
    first = [(1, 10, 0, ["a", "b"]), (1, 11, 1, []), (1, 12, 2, [])]
    assert outcomes([*first, (2, 13, 0, ["b", "a"])], measure) == {(None, True, (), ())}
    assert outcomes([*first, (2, 13, 0, ["a", "c"])], measure) == {(None, False, (1, 2), (0,))}


# As release 0.1.0 wrote them: partition 2 with the int 7, and partition 0 with -3 and 1.5.
VERSION_1 = [
    b"ACCU\x01\x1dper-partition<python-numbers>\x01\x00\x02\x0e\x01" + bytes(9),
    b"ACCU\x01\x1dper-partition<python-numbers>\x01\x00\x00\x05\x01" + bytes(6) + b"\xf8\x3f\x01",
]


def test_the_first_releases_message_opens_whole():
    inbox = Inbox()
    total = Total(inbox, 3)
    inbox.extend(VERSION_1[:1])
    assert (total.snapshot(), total.missing) == (Snapshot(7, 1, 7.0, False), [0, 1])
    inbox.extend(VERSION_1)
    assert (total.value, total.count, total.missing, total.stale) == (5.5, 3, [1], [])


def test_an_update_of_another_version_reaches_the_reader():
    inbox = Inbox()
    inbox.extend([VERSION_1[0].replace(b"ACCU\x01", b"ACCU\x63")])
    with pytest.raises(RuntimeError, match="format version 99"):
        Total(inbox, 1).snapshot()
