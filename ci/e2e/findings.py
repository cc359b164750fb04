"""Short forms of a result, for tests to compare."""

import csv


def findings(outcome):
    """Each finding as one line, such as "node node06 slow fab0 tx"."""
    lines = []
    for finding in outcome.result["findings"]:
        words = [finding["kind"], ",".join(sorted(finding["subjects"])), finding["fault"]]
        words += [finding[key] for key in ("rail", "direction") if key in finding]
        lines.append(" ".join(words))
    return sorted(lines)


def pair_rows(outcome):
    with open(outcome.out / "pairs.csv", newline="") as file:
        return list(csv.DictReader(file))


def measured_pairs(outcome):
    """The pairs whose bandwidth was measured, each as a set of its two ends."""
    rows = pair_rows(outcome)
    return {frozenset((row["src"], row["dst"])) for row in rows if row["bandwidth_GBps"]}
