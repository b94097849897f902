"""Runs many lives, a few at a time, and sums them up."""

import threading
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

from .life import Life, listed
from .moves import TOOLS, live
from .product import Product

_LINES = (
    ("lives", "steps", "kills", "failures of a tool"),
    ("forecasts checked", "forecasts unknown", "deletions foreseen"),
    ("transfers verified", "transfers blocked", "transfers undone", "transfers unfinished"),
)


@dataclass
class Summary:
    counts: Counter = field(default_factory=Counter)
    findings: list = field(default_factory=list)
    unfinished: list = field(default_factory=list)
    breakdowns: list = field(default_factory=list)
    """Of lives that could not be played to their end, which says nothing of the product."""

    def __str__(self):
        blockers = sorted(name for name in self.counts if name.startswith("blocked by"))
        lines = [", ".join(f"{self.counts[name]} {name}" for name in names) for names in (*_LINES, blockers)]
        lines.append(
            f"Seeds with an unfinished transfer: {listed(sorted(self.unfinished))}" * bool(self.unfinished)
        )
        seeds = sorted({finding.seed for finding in self.findings})
        lines.append(f"{len(self.findings)} findings" + f", at the seeds {listed(seeds)}" * bool(seeds))
        lines.append(f"{len(self.breakdowns)} lives broke down" * bool(self.breakdowns))
        return "\n".join(filter(None, lines))


def run_lives(world, checkout, seeds, at_once=3, tools=TOOLS, report=lambda life, breakdown: None):
    summary, guard, waiting = Summary(), threading.Lock(), list(reversed(seeds))

    def next_seed():
        with guard:
            return waiting.pop() if waiting else None

    def work():
        with closing(Product(checkout)) as product:
            for seed in iter(next_seed, None):
                breakdown = _play(life := Life(world, product, seed), tools)
                with guard:
                    summary.counts.update(life.counts)
                    summary.findings += life.findings
                    summary.unfinished += [seed] * life.counts["transfers unfinished"]
                    summary.breakdowns += filter(None, [breakdown])
                    report(life, breakdown)

    with ThreadPoolExecutor(at_once) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(min(at_once, len(seeds)))]:
                worker.result()
        finally:
            with guard:
                waiting.clear()
    return summary


def _play(life, tools):
    try:
        life.begin()
        try:
            live(life, tools)
        finally:
            life.end()
    except Exception:
        return "\n".join([f"Seed {life.seed} broke down.", *life.story, traceback.format_exc()])
    return None
