"""Runs the loom tests of published crates on loom and on accumulus, and prints both results."""

import argparse
import re
import sys
from collections import Counter
from statistics import geometric_mean

from crates import SUITES, Suite
from planted import IN_TOKIO
from programs import Engine, Result, build, run, spent
from workspace import BUILD, HERE, WITHOUT_WAIT, Weakening, prepare, write

PROMETHEUS_RELEASE = "src/histogram.rs:386:45"
# How many times loom's limit a test gets here, with a fault planted or an ordering weakened.
SLACK = 6
# Seconds for any other run here.
LONG_LIMIT = 600


def compare(suites: list[Suite], loom: Engine, ours: Engine, limit: float, verbose: bool) -> bool:
    """Whether each test that loom passes within `limit` passes here, or finds its known fault."""
    print("| Crate | Bound | Tests | loom passes | Pass here | Faults | loom, s | Here | Ratio |")
    print("| --- " * 9 + "|")
    problems, ratios = [], []
    for suite in suites:
        tests, pairs, faults = loom.tests(suite), [], 0
        compared = 0
        for test in tests:
            # Most of a run goes to the tests that loom does not finish, so those are remembered.
            mark = BUILD / "unfinished" / f"{suite.name} {test} {limit}"
            stock = (
                Result("unfinished", limit, "") if mark.exists() else loom.run(suite, test, limit)
            )
            if stock.verdict == "unfinished":
                write(mark.parent, {mark.name: ""})
            fault = suite.known_faults.get(test)
            if stock.verdict != "passes" and not fault and test not in suite.slow_on_loom:
                continue
            own = ours.run(suite, test, LONG_LIMIT)
            compared += stock.verdict == "passes"
            if verbose:
                times = f"loom {stock.seconds:.3f} s, here {own.seconds:.3f} s"
                print(f"{suite.name} {test}: {own.verdict}, {times}", file=sys.stderr)
            if fault and own.verdict == "fails" and fault in own.output:
                faults += 1
            elif fault or own.verdict != "passes":
                problems.append(f"{suite.name} {test}: {own.verdict}\n{own.output}")
            # An unfinished test counts with the time that it had, so as not to flatter the ratio.
            if stock.verdict == "passes" and own.verdict in ("passes", "unfinished"):
                pairs.append((stock.seconds, own))
        ratios += [own.seconds / seconds for seconds, own in pairs]
        stock_total = sum(seconds for seconds, _ in pairs)
        own_total = sum(own.seconds for _, own in pairs)
        cells = [
            f"{suite.name} {suite.version}",
            "none" if suite.bound is None else suite.bound,
            *(len(tests), compared, sum(own.verdict == "passes" for _, own in pairs), faults),
            *(f"{stock_total:.2f}", f"{own_total:.2f}"),
            f"{own_total / stock_total:.2f}" if pairs else "",
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if ratios:
        print(
            f"\nThe geometric mean of {len(ratios)} tests' ratios is {geometric_mean(ratios):.2f}."
        )
    print(*problems, sep="\n")
    return not problems


def plant(tokio: Suite, loom: Engine, ours: Engine, limit: float) -> bool:
    """Whether we catch each fault in tokio that loom catches."""
    wanted = [test for test in loom.tests(tokio) if any(it.tests in test for it in IN_TOKIO)]
    # A test that fails with no fault planted would seem to catch them all.
    sound = [test for test in wanted if loom.run(tokio, test, limit).verdict == "passes"]
    sound_here = [it for it in sound if not ours.run(tokio, it, SLACK * limit).has_caught]
    print("| Place | Fault | loom | accumulus |\n| --- | --- | --- | --- |")
    counts: Counter[tuple[bool, bool]] = Counter()
    for fault in IN_TOKIO:
        stock, own = (
            engine.verdict(tokio, [it for it in tests if fault.tests in it], seconds, fault.place)
            for engine, tests, seconds in ((loom, sound, limit), (ours, sound_here, SLACK * limit))
        )
        kind = "deleted" if fault.is_deleted else "weakened"
        print(f"| {fault.place} | {kind} | {stock} | {own} |", flush=True)
        counts[stock == "fails", own == "fails"] += 1
    print(
        f"\nOf {counts.total()}, both catch {counts[True, True]}, only accumulus "
        f"{counts[False, True]}, and only loom {counts[True, False]}."
    )
    return not counts[True, False]


def weaken(
    suites: list[Suite], weakenings: list[Weakening], loom: Engine, ours: Engine, limit: float
) -> None:
    """Prints each weakening on which the engines differ, and a count of the rest."""
    rows, caught_times = [], []

    def timed(engine: Engine, suite: Suite, place: str) -> tuple[str, float]:
        start = spent()
        return engine.verdict(suite, engine.tests(suite), SLACK * limit, place), spent() - start

    for suite in (suite for suite in suites if suite.weakened):
        counts: Counter[tuple[str, str]] = Counter()
        for one in (one for one in weakenings if one.crate == suite.name):
            (stock, stock_time), (own, own_time) = (
                timed(it, suite, one.place) for it in (loom, ours)
            )
            counts[stock, own] += 1
            if own == "fails":
                caught_times.append((stock_time, own_time))
            if stock != own:
                print(f"{suite.name} {one.place} ({one.ordering}): loom {stock}, accumulus {own}")
        ours_only = sum(n for (stock, own), n in counts.items() if own == "fails" != stock)
        looms_only = sum(n for (stock, own), n in counts.items() if stock == "fails" != own)
        both = counts["fails", "fails"]
        undecided = sum(n for (_, own), n in counts.items() if own not in ("passes", "fails"))
        cells = [suite.name, counts.total(), both, ours_only, looms_only, undecided]
        rows.append(f"| {' | '.join(map(str, cells))} |")
        sys.stdout.flush()
    print("\n| Crate | Weakenings | Both catch | Only accumulus | Only loom | No verdict here |")
    print("| --- | --- | --- | --- | --- | --- |", *rows, sep="\n")
    stock_total, own_total = (sum(pair[side] for pair in caught_times) for side in (0, 1))
    print(f"\nOn those that are caught, loom takes {stock_total:.1f} s and we {own_total:.1f} s.")


def matches_golden(name: str, result: Result, blesses: bool) -> bool:
    """Whether a planted fault is caught, and reads as it did."""
    trace = re.search(r"^`[a-z-]+` is violated.*?(?=\n+(To run|note:))", result.output, re.M | re.S)
    path = HERE / "golden" / f"{name}.txt"
    if trace and blesses:
        path.write_text(trace[0] + "\n", "utf-8")
    if trace and path.read_text("utf-8").strip() == trace[0]:
        print(f"The planted fault in {name} is caught.")
        return True
    print(f"The planted fault in {name} does not read as in {path.name}:\n{result.output}")
    return False


def check_swapped(limit: float, blesses: bool) -> bool:
    command, folder = [str(build("swapped")["swapped"])], BUILD / "swapped"
    result = run([*command, "--nocapture"], folder, {}, limit)
    print(result.output or result.verdict)
    planted = run([*command, "prometheus"], folder, {"WEAKEN": PROMETHEUS_RELEASE}, limit)
    return matches_golden("prometheus", planted, blesses) and result.verdict == "passes"


def main() -> int:
    names = [suite.name for suite in SUITES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crate", action="append", choices=[*names, "swapped"], help="only this")
    parser.add_argument("--quick", action="store_true", help="only the suites that take a moment")
    parser.add_argument("--weaken", action="store_true", help="weaken each ordering in turn")
    parser.add_argument("--plant", action="store_true", help="plant each fault in tokio in turn")
    parser.add_argument("--bless", action="store_true", help="write the golden files anew")
    parser.add_argument("--limit", type=int, default=10, help="loom's seconds for one test")
    parser.add_argument("--verbose", action="store_true", help="print each test's times")
    options = parser.parse_args()
    chosen = ["tokio"] if options.plant else options.crate or [*names, "swapped"]

    suites = [suite for suite in SUITES if suite.name in chosen]
    if options.quick:
        suites = [suite for suite in suites if suite.is_quick or suite.name == "metrics-util"]
    weakenings = prepare(suites)
    passes = []
    if suites:
        loom, ours = Engine("loom"), Engine("accumulus")
        if options.plant:
            return 0 if plant(suites[0], loom, ours, options.limit) else 1
        if options.weaken:
            weaken(suites, weakenings, loom, ours, options.limit)
            return 0
        timed = [suite for suite in suites if suite.is_quick or not options.quick]
        passes.append(compare(timed, loom, ours, options.limit, options.verbose))
        for suite in (suite for suite in suites if suite.name == "metrics-util"):
            test = next(it for it in ours.tests(suite) if "concurrent_pushes_and_clear" in it)
            planted = ours.run(suite, test, LONG_LIMIT, WITHOUT_WAIT)
            passes.append(matches_golden(suite.name, planted, options.bless))
    if "swapped" in chosen:
        passes.append(check_swapped(LONG_LIMIT, options.bless))
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
