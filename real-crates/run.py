"""Runs the loom tests of published crates on loom and on accumulus, and prints both results."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from crates import CFGS, SUITES, Suite
from workspace import BUILD, HERE, WITHOUT_WAIT, Weakening, prepare

PROMETHEUS_RELEASE = "src/histogram.rs:386:45"


@dataclass(frozen=True)
class Result:
    # `passes`, `fails`, `inconclusive` or `unfinished`.
    verdict: str
    seconds: float
    output: str


def build(workspace: str, arguments: list[str]) -> Path:
    """Returns the test program."""
    flags = " ".join(["--cap-lints=allow", *(f"--cfg {cfg}" for cfg in CFGS)])
    # The swapped crates share their build of accumulus with the suites.
    out = BUILD / ("loom" if workspace == "loom" else "accumulus") / "out"
    command = ["cargo", "test", "--release", "--no-run", "--quiet", *arguments]
    output = subprocess.check_output(
        [*command, "--message-format=json-render-diagnostics"],
        cwd=BUILD / workspace,
        env={**os.environ, "RUSTFLAGS": flags, "CARGO_TARGET_DIR": str(out)},
    )
    programs = (json.loads(line).get("executable") for line in output.splitlines())
    return Path(next(filter(None, programs)))


def build_suites(engine: str, suites: list[Suite]) -> dict[str, Path]:
    programs = {}
    for suite in suites:
        target = ["--test", suite.target] if suite.target else ["--lib"]
        features = ["--features", ",".join(suite.features)]
        programs[suite.name] = build(engine, ["-p", suite.name, *target, *features])
    return programs


def run(command: list[str], folder: Path, variables: dict[str, str], limit: float) -> Result:
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("LOOM_")}
    start = time.perf_counter()
    try:
        done = subprocess.run(
            [*command, "--test-threads=1"],
            cwd=folder,
            env={**inherited, "RUST_BACKTRACE": "0", **variables},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limit,
            check=False,
        )
    except subprocess.TimeoutExpired as late:
        has_failed = b"FAILED" in (late.stdout or b"")
        return Result("fails" if has_failed else "unfinished", limit, "")
    output = done.stdout + done.stderr
    verdict = "passes" if done.returncode == 0 else "fails"
    if "is inconclusive" in output and "is violated" not in output:
        verdict = "inconclusive"
    if verdict == "passes" and "running 0 tests" in output:
        sys.exit(f"error: {command[0]} has no tests")
    return Result(verdict, time.perf_counter() - start, output)


class Bench:
    """The built suites of one engine."""

    def __init__(self, engine: str, suites: list[Suite]) -> None:
        self.folder = BUILD / engine
        self.programs = build_suites(engine, suites)

    def run(self, suite: Suite, limit: float, weaken: str = "", test: str = "") -> Result:
        variables = {"WEAKEN": weaken}
        if suite.bound is not None:
            # A weakening runs many times, and so at a lower bound.
            variables["LOOM_MAX_PREEMPTIONS"] = str(min(suite.bound, 2) if weaken else suite.bound)
        command = [str(self.programs[suite.name]), *(suite.arguments if not test else [test])]
        return run(command, self.folder, variables, limit)


def compare(suites: list[Suite], loom: Bench, ours: Bench, limit: float) -> bool:
    print("| Crate | Bound | loom | accumulus | Ratio |\n| --- | --- | --- | --- | --- |")
    failures = []
    for suite in suites:
        stock, own = loom.run(suite, limit), ours.run(suite, limit)
        cells = [f"{it.verdict}, {it.seconds:.2f} s" for it in (stock, own)]
        bound = "none" if suite.bound is None else suite.bound
        ratio = own.seconds / stock.seconds
        row = f"| {suite.name} {suite.version} | {bound} | {' | '.join(cells)} | {ratio:.2f} |"
        print(row, flush=True)
        if suite.known_fault not in own.output if suite.known_fault else own.verdict != "passes":
            failures.append(own.output)
    print(*failures, sep="\n")
    return not failures


def weaken(
    suites: list[Suite], weakenings: list[Weakening], loom: Bench, ours: Bench, limit: float
) -> None:
    """Prints each weakening on which the engines differ, and a count of the rest."""
    rows = []
    for suite in (suite for suite in suites if suite.weakened):
        counts: Counter[tuple[str, str]] = Counter()
        for one in (one for one in weakenings if one.crate == suite.name):
            stock, own = (bench.run(suite, limit, one.place).verdict for bench in (loom, ours))
            counts[stock, own] += 1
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
    command, folder = [str(build("swapped", ["--lib"]))], BUILD / "swapped"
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
    parser.add_argument("--bless", action="store_true", help="write the golden files anew")
    parser.add_argument("--limit", type=float, default=300, help="seconds for one run of a suite")
    options = parser.parse_args()
    chosen = options.crate or [*names, "swapped"]

    weakenings = prepare()
    suites = [suite for suite in SUITES if suite.name in chosen]
    if options.quick:
        suites = [suite for suite in suites if suite.is_quick or suite.name == "metrics-util"]
    timed = [suite for suite in suites if suite.is_quick or not options.quick]
    loom, ours = Bench("loom", timed), Bench("accumulus", suites)
    if options.weaken:
        weaken(suites, weakenings, loom, ours, options.limit)
        return 0
    passes = [compare(timed, loom, ours, options.limit)]
    for suite in (suite for suite in suites if suite.name == "metrics-util"):
        planted = ours.run(suite, options.limit, WITHOUT_WAIT, "concurrent_pushes_and_clear")
        passes.append(matches_golden(suite.name, planted, options.bless))
    if "swapped" in chosen:
        passes.append(check_swapped(options.limit, options.bless))
    return 0 if all(passes) else 1


if __name__ == "__main__":
    sys.exit(main())
