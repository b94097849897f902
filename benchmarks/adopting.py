"""`adopt --everything`, with SOPS and a branch, at two sizes.

Each release has a namespace, a password and a field that was changed by hand.
"""

import json
import os

from benchmarks import markdown
from benchmarks.measuring import MIGRATE, Costs, require
from tests.sandbox.planes import Planes
from tests.sandbox.repository import GIT_ENVIRONMENT
from tests.situations.adoptions import site_on


def adoption(bench, releases, runs):
    small = releases // 10
    markdown.say(f"### Adopting {small:,} and {releases:,} releases")
    planes = Planes(bench.folder / "adoption-planes")
    try:
        results = {f"{each:,} releases": _measured(bench, planes, each, runs) for each in (small, releases)}
    finally:
        planes.close()
    markdown.costs(results)
    few, many = results.values()
    markdown.targets(
        markdown.at_most(f"{releases:,} releases against {small:,}", many.seconds / few.seconds, 12),
        markdown.under("Memory of its largest process", many.megabytes, 500),
    )


def _measured(bench, planes, releases, runs):
    """Each release has a namespace, a password, and a field that was changed by hand."""
    (folder := bench.folder / f"adoption-{releases}").mkdir()
    with site_on(planes, folder) as site:
        bench.plane = site.plane
        decryption, public, _ = site.age_key("sops-age")
        site.home("apps", {"kustomization.yaml": [{"resources": ["keep.yaml"]}]}, decryption=decryption)
        site.repo.write(".sops.yaml", {"creation_rules": [{"age": public}]})
        chart = site.chart("storefront")
        for at in range(releases):
            site.install(
                f"team-{at}", f"web-{at}", chart, replicaCount=0, auth={"password": os.urandom(8).hex()}
            )
            site.edit(f"team-{at}", f"svc/web-{at}", "k9s", {"metadata": {"labels": {"tier": "front"}}})
        where = (
            "--to",
            "flux",
            "--checkout",
            site.repo.path,
            "--path",
            "apps",
            "--chart-repo",
            site.flux.charts_url,
        )
        costs = Costs()
        for run in range(runs):
            words = (
                "--everything",
                *where,
                "--out",
                folder / "plan.json",
                "--branch",
                f"adopt-{run}",
                "-o",
                "json",
            )
            costs.append(bench.live(MIGRATE, "adopt", *words, **GIT_ENVIRONMENT | site.environment()))
            adopted = json.loads(bench.output.read_text())["adopted"]
            require(sum(each.startswith("helm:") for each in adopted) == releases, "the adoption is short")
            site.repo.git("switch", "master")
        return costs
