"""python -m tests.histories: exits 1 on a finding, and 2 if there is none but a life broke down."""

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.running.commands import ROOT
from tests.sandbox.control_plane import ControlPlane
from tests.sandbox.flux import VERSION

from .moves import TOOLS
from .running import run_lives
from .world import World


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.histories", description=__doc__)
    parser.add_argument("--lives", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1, help="that of the first life; the others count up")
    parser.add_argument("--product", type=Path, default=ROOT, help="the checkout whose commands are run")
    parser.add_argument("--at-once", type=int, default=4, help="how many lives run side by side")
    parser.add_argument("--tool", action="append", choices=TOOLS, help="draw only such owners; repeatable")
    parser.add_argument("--verbose", action="store_true", help="print the steps of every life")
    options = parser.parse_args()
    if set(options.tool or TOOLS) == {"kubectl"}:
        parser.error("a life has only one kubectl, so name another --tool as well")
    return options


def main():
    options, start, ended = parse(), time.monotonic(), []
    # Every core is busy, so a Go program's spare threads and frequent collections only cost time.
    os.environ.setdefault("GOMAXPROCS", "1")
    os.environ.setdefault("GOGC", "400")

    def report(life, breakdown):
        if options.verbose or options.lives == 1:
            print(f"The life of seed {life.seed}", *life.story, "", sep="\n", flush=True)
        for text in filter(None, [*life.findings, breakdown]):
            print(text, end="\n\n", flush=True)
        ended.append(life.seed)
        if len(ended) % 25 == 0:
            print(f"{len(ended)} lives in {time.monotonic() - start:.0f} s", file=sys.stderr)

    seeds = range(options.seed, options.seed + options.lives)
    with tempfile.TemporaryDirectory(prefix="histories-") as folder, ControlPlane(VERSION, folder) as plane:
        plane.start_controllers()
        with closing(World(plane)) as world:
            summary = run_lives(world, options.product, seeds, options.at_once, options.tool or TOOLS, report)
    print(summary, f"{time.monotonic() - start:.0f} s", sep="\n")
    return 1 if summary.findings else 2 if summary.breakdowns else 0


if __name__ == "__main__":
    sys.exit(main())
