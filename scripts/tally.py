"""Counts the single tests of the last `meson test` in a build folder: tally.py FOLDER."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main() -> None:
    logs = Path(sys.argv[1]) / "meson-logs"
    cases = list(ElementTree.parse(logs / "testlog.junit.xml").iter("testcase"))
    for report in Path(sys.argv[1]).glob("tests/system/*.xml"):
        # Meson counts a file of system tests as one. pytest's own report takes its place.
        cases = [case for case in cases if case.get("name", "").split()[-1] != report.stem]
        cases += ElementTree.parse(report).iter("testcase")
    outcomes = [{child.tag for child in case} for case in cases]
    failed = sum(bool(outcome & {"failure", "error"}) for outcome in outcomes)
    skipped = sum("skipped" in outcome for outcome in outcomes)

    notes = {line for line in (logs / "testlog.txt").open(errors="replace") if "# skipped" in line}
    print(*sorted(notes), f"{skipped + len(notes)} skipped", sep="")
    print(f"{len(cases) - failed - skipped} passed, {failed} failed")


if __name__ == "__main__":
    main()
