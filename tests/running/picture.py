"""python -m tests.running.picture: draws docs/report.png, the top of a real plan of a sandbox cluster."""

import tempfile
from contextlib import closing
from pathlib import Path

from tests.running import browser
from tests.running.commands import ROOT
from tests.running.operating import Operator
from tests.sandbox import scenarios
from tests.sandbox.cluster import Cluster
from tests.sandbox.control_plane import DEFAULT_VERSION, ControlPlane

PICTURE = ROOT / "docs" / "report.png"
WIDTH = 1100
MARGIN = 24


def write_plan(folder):
    with ControlPlane(DEFAULT_VERSION, folder / "plane") as plane:
        plane.reset(cluster_track_crd=False)
        with closing(Cluster(plane)) as cluster:
            operator = Operator(scenarios.build(cluster, "single-namespace"), folder)
            report = folder / "plan.html"
            report.write_text(operator.run("plan", "-o", "html").expect(0).out, encoding="utf-8")
    return report


def main():
    with tempfile.TemporaryDirectory(prefix="faros-picture-") as folder:
        report = write_plan(Path(folder))
        with (
            browser.launched(browser.chromium()) as chromium,
            browser.opened(chromium, report, viewport={"width": WIDTH, "height": 1200}) as page,
        ):
            last = page.locator(".picture").bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + MARGIN}
            page.screenshot(path=PICTURE, clip=clip)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
