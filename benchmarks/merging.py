"""`preview --checkout` of a Flux repository, beside flux-local and beside its bare renders and requests.

The repository has a root Kustomization, and ten others with ten HelmReleases each. They install one chart of
five objects from a Helm repository on loopback. A change is a new version of that chart.

The floor runs the same `flux build`, `helm pull` and dry runs of `helm upgrade`, four at once, and then
repeats the preview's successful requests. Memory is that of the command and its programs together, sampled
four times a second.
"""

import json
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

from benchmarks import markdown
from benchmarks.measuring import FLOORS, MIGRATE, in_sequence, require, take_turns
from tests.sandbox import binaries
from tests.sandbox.flux import Flux
from tests.sandbox.flux.installation import URL
from tests.sandbox.manifests import config_map, deployment, manifest, namespace, secret, service
from tests.sandbox.repository import Repository
from tests.situations.merges import (
    ROOT,
    PullRequest,
    flux_object,
    helm_release,
    kustomization,
    programs,
    write_files,
)

FLUX_LOCAL = "flux-local==7.11.0"
_IN_A_FOLDER = 10
_OBJECTS = 5


def repository(bench, releases, runs):
    markdown.say(f"### A Flux repository of {releases} releases, {_IN_A_FOLDER} to a Kustomization")
    bench.plane.reset()
    upstream, environment = Repository(bench.folder / "upstream"), programs(bench.plane, bench.folder)
    with closing(Flux(bench.plane, upstream)) as flux:
        _install(bench, flux, releases)
        request = PullRequest(upstream, bench.plane, bench.folder)
        request.git("worktree", "add", "--quiet", "--detach", bench.folder / "base")

        def ours(changed, *flags):
            with _Memory() as memory:
                cost = bench.live(
                    MIGRATE, "preview", "--checkout", request.path, "-o", "json", *flags, **environment
                )
            found = json.loads(bench.output.read_text())
            require(
                sum(
                    each["object"]["kind"] == "Deployment" and bool(each["changes"])
                    for each in found["objects"]
                )
                == changed,
                "the preview is short",
            )
            return cost._replace(megabytes=max(cost.megabytes, memory.peak))

        def theirs():
            places = "--path", request.path / "cluster", "--path-orig", bench.folder / "base" / "cluster"
            cost = bench.run(flux_local, "diff", "helmrelease", "-A", *places, **environment)
            require(
                bench.output.read_text().count("example.com/app:1.1.0") == 1, "flux-local's diff is short"
            )
            return cost

        flux_local = _flux_local(bench.folder / "flux-local")
        request.write_all(dict([_release(0, "1.1.0")]))
        one = take_turns(
            5 * runs,
            {
                "One release changed: `preview --base`": lambda: ours(1, "--base", "origin/master"),
                "The same: `flux-local diff helmrelease`": theirs,
            },
        )

        request.write_all(dict(_release(at, "1.1.0") for at in range(releases)))
        ours(releases)
        _write_floors(bench, flux, request, releases)
        kubeconfig = bench.plane.kubeconfig

        def floor():
            return in_sequence(
                bench.run(*FLOORS, work, kubeconfig, f"{work}.json", **environment)
                for work in ("render", "send")
            )

        whole = take_turns(
            runs,
            {
                "Every release changed: `preview`": lambda: ours(releases),
                "The same: bare renders and requests": floor,
            },
        )
    markdown.costs(one | whole)
    (quick, other), (complete, bare) = one.values(), whole.values()
    markdown.targets(
        markdown.at_least("One release: speed against flux-local", other.seconds / quick.seconds, 3),
        markdown.at_most("Every release: time against the floor", complete.seconds / bare.seconds, 1.5),
        markdown.under("Every release: memory, with the programs that it runs", complete.megabytes, 500),
    )


def _release(at, version):
    source = {"kind": "HelmRepository", "name": "charts"}
    return f"teams/{at // _IN_A_FOLDER}/app-{at}.yaml", [helm_release(f"app-{at}", "app", source, version)]


def _install(bench, flux, releases):
    name = "{{ .Release.Name }}"
    for version in ("1.0.0", "1.1.0"):
        workload = deployment(None, name, 0)
        workload["spec"]["template"]["spec"]["containers"][0]["image"] = f"registry.example.com/app:{version}"
        objects = [
            workload,
            service(None, name),
            secret(None, name, token="none"),
            manifest("v1", "ServiceAccount", None, name),
        ]
        objects.append(config_map(None, name, **{f"key{at}": "x" * 40 for at in range(20)}))
        about = {"apiVersion": "v2", "name": "app", "version": version}
        write_files(
            bench.folder / version,
            {"Chart.yaml": [about]} | {f"templates/{at}.yaml": [each] for at, each in enumerate(objects)},
        )
        flux.publish(bench.folder / version)
    teams = [kustomization(f"team-{at}", f"./teams/{at}") for at in range(-(-releases // _IN_A_FOLDER))]
    shared = [
        namespace("shop"),
        kustomization(ROOT[1], "./cluster"),
        flux_object("HelmRepository", "shop", "charts", url=flux.charts_url),
        flux_object("GitRepository", *ROOT, url=URL, ref={"branch": "master"}),
    ]
    flux.repo.write_all(
        {"cluster/all.yaml": [*shared, *teams]} | dict(_release(at, "1.0.0") for at in range(releases))
    )
    flux.add_kustomization(*ROOT, "./cluster")
    for team in teams:
        flux.settle("Kustomization", "flux-system", team["metadata"]["name"])
    for at in range(releases):
        flux.settle("HelmRelease", "shop", f"app-{at}")


def _write_floors(bench, flux, request, releases):
    """The requests are those of the last run, as the audit log has them."""
    requests = []
    for event in bench.requests:
        path = event["requestURI"]
        if (
            event.get("userAgent", "").startswith(("faros", "namespacecheck"))
            and event["responseStatus"]["code"] == 200
        ):
            body = None
            if event["verb"] == "patch":
                place = path.partition("?")[0]
                body = flux.api.request("GET", place)
                body["metadata"] = {
                    key: body["metadata"][key] for key in ("name", "namespace") if key in body["metadata"]
                }
                path = f"{place}?dryRun=All&force=true&fieldManager=floor"
            requests.append(["PATCH" if body else "GET", path, body])
    require(
        sum(method == "PATCH" for method, _, _ in requests) >= releases * _OBJECTS,
        "the floor has too few requests",
    )
    (bench.folder / "send.json").write_text(json.dumps(requests))

    write_files(bench.folder, {"build.yaml": [kustomization("build", ".")]})
    build = ["flux", "build", "kustomization", "build", "--dry-run", "--kustomization-file=build.yaml"]
    commands = [
        [*build, f"--path={path}"] for path in (request.path / "cluster", *(request.path / "teams").iterdir())
    ]
    commands.append(["helm", "pull", "app", f"--repo={flux.charts_url}", "--version=1.1.0"])
    flags = [
        "-n",
        "shop",
        "--dry-run=server",
        "--take-ownership",
        "--disable-openapi-validation",
        "-o",
        "json",
        f"--kubeconfig={bench.plane.kubeconfig}",
    ]
    commands += [["helm", "upgrade", f"app-{at}", "./1.1.0", *flags] for at in range(releases)]
    (bench.folder / "render.json").write_text(json.dumps(commands))


def _flux_local(folder):
    """It needs a newer Python than the product does."""
    subprocess.run([binaries.python("3.13"), "-m", "venv", folder], check=True)
    subprocess.run(
        [folder / "bin" / "pip", "install", "--quiet", FLUX_LOCAL], check=True, capture_output=True
    )
    return folder / "bin" / "flux-local"


class _Memory:
    """Samples what a command and its programs hold together, with shared pages counted once."""

    def __enter__(self):
        self.peak, self._ended = 0.0, threading.Event()
        self._thread = threading.Thread(target=self._sample)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()

    def _sample(self):
        while not self._ended.wait(0.25):
            watches = [pid for pid in _children("self") if b"stopwatch" in _read(pid, "cmdline")]
            self.peak = max(self.peak, sum(map(_held, watches)) * 1024 / 1e6)


def _read(pid, name):
    with suppress(OSError):
        return Path("/proc", str(pid), name).read_bytes()
    return b""


def _children(pid):
    with suppress(OSError):
        tasks = list(Path("/proc", str(pid), "task").iterdir())
        return [int(child) for task in tasks for child in _read(pid, f"task/{task.name}/children").split()]
    return []


def _held(pid):
    own = _read(pid, "smaps_rollup").partition(b"\nPss:")[2].split()
    return int(own[0] if own else 0) + sum(map(_held, _children(pid)))
