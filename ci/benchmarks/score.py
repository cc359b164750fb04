"""From readings to medians, ratios and verdicts, and from those to Markdown."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from ci.benchmarks.contest import Failure, Line, Readings, Source

HEADINGS = ("what", "ours", "against", "theirs", "ratio", "spread", "runs", "target", "holds")


@dataclass(frozen=True)
class Score:
    line: Line
    failure: str = ""
    ours: Sequence[float] = ()
    peer: str = ""
    theirs: Sequence[float] = ()

    @property
    def judged(self) -> list[float]:
        """The ratio in each round; without a peer, our figure."""
        if not self.peer:
            return list(self.ours)
        pairs = zip(self.ours, self.theirs, strict=True)
        return [theirs / ours if self.line.speedup else ours / theirs for ours, theirs in pairs]

    @property
    def holds(self) -> bool:
        return not self.failure and self.line.target.holds(median(self.judged))


def series(readings: Readings, source: Source) -> list[float]:
    if source.contestant in readings.failures:
        raise Failure(f"{source.contestant}: {readings.failures[source.contestant]}")
    values = [figures.get(source.figure, 0) for figures in readings.rounds[source.contestant]]
    if not values or not all(0 < value < math.inf for value in values):
        raise Failure(f"{source.contestant}: no figure for {source.figure}")
    return values


def score(line: Line, readings: Readings) -> Score:
    """The peer is the one with the best median. If any failed, the best is not known."""
    try:
        ours = series(readings, line.ours)
        peers = {peer: series(readings, peer) for peer in line.peers}
    except Failure as failure:
        return Score(line, failure=str(failure))
    if not peers:
        return Score(line, ours=ours)
    best = (max if line.is_rate else min)(peers, key=lambda peer: median(peers[peer]))
    return Score(line, ours=ours, peer=best.contestant, theirs=peers[best])


def worst_of_groups(scores: Iterable[Score]) -> list[Score]:
    groups: dict[str, list[Score]] = {}
    for one in scores:
        groups.setdefault(one.line.group or one.line.what, []).append(one)
    return [
        min(group, key=lambda one: -math.inf if one.failure else median(one.judged))
        for group in groups.values()
    ]


def number(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def cells(one: Score) -> list[str]:
    line = one.line
    if one.failure:
        reason = " ".join(one.failure.replace("|", "/").split())
        return [line.what, *[""] * 6, line.target.text, f"**FAILED** ({reason})"]
    against = ["", "", ""]
    if one.peer:
        theirs = f"{number(median(one.theirs))} {line.unit}"
        against = [one.peer, theirs, number(median(one.judged))]
    return [
        line.what,
        f"{number(median(one.ours))} {line.unit}",
        *against,
        f"{number(min(one.judged))} to {number(max(one.judged))}",
        str(len(one.ours)),
        line.target.text,
        "yes" if one.holds else "**no**",
    ]


def table_row(row: Iterable[str]) -> str:
    return f"| {' | '.join(row)} |"


def table_head() -> str:
    return f"{table_row(HEADINGS)}\n|{'---|' * len(HEADINGS)}"
