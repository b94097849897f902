"""The habits of a repository, the names that follow from them, and the order of applications."""

import random

import pytest
import yaml

from faros_migrate.adopt import ordering
from faros_migrate.adopt.habits import Habits
from faros_migrate.adopt.layout import Layout, folders_of
from faros_migrate.adopt.placement import Place
from faros_migrate.adopt.proposal import Subject
from faros_migrate.manifests.checkout import Checkout
from faros_migrate.tools.declarations import AppliedFolder
from faros_migrate.tools.flux.artifacts import copied_from, copied_to
from faros_migrate.tools.holds import OwnerId
from faros_migrate.tools.registry import GITOPS
from namespacecheck.objects import ObjectId
from tests.sandbox.manifests import config_map, deployment, manifest, service


def place_with(root, files, listing=False, reads_subfolders=True):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    owner = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", "apps")
    folder = AppliedFolder(OwnerId("flux-kustomization", "flux-system/apps"), owner, {}, "", "main", "apps")
    applied = [each for each in files.values() if isinstance(each, dict)]
    return Place(Checkout(root), folder, "main", "apps", applied, [folder], listing, reads_subfolders)


def folders(place, *names):
    subjects = [Subject([ObjectId.of(deployment(*each.split("/")))], *each.split("/")) for each in names]
    return list(folders_of(place, subjects, GITOPS["flux"]).values())


@pytest.mark.parametrize("save", [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")])
def test_names_suffixes_and_markers_are_those_of_most_files(save):
    objects = {
        "a/svc.yml": service("a", "a"),
        "b/svc.yml": service("b", "b"),
        "c/service.yaml": service("c", "c"),
    }
    objects |= {"a/settings.yml": config_map("a", "a"), "b/config.yml": config_map("b", "config")}
    files = {path: save(b"---\n" + yaml.safe_dump(each).encode()) for path, each in objects.items()}
    habits = Habits(files | {"chart/templates/a.yaml": b"kind: {{ .a }} :"}, "", "flux-system")
    assert (habits.suffix, habits.marker) == (".yml", b"---\n")
    assert [habits.stem(("", kind)) for kind in ("Service", "ConfigMap")] == ["svc", "configmap"]


def test_a_folder_is_never_one_that_has_another_namespaces_objects(tmp_path):
    place = place_with(
        tmp_path, {"apps/web/a.yaml": service("blog", "a"), "apps/db/a.yaml": service("shop", "a")}
    )
    assert folders(place, "shop/web", "shop/db", "shop/api") == ["apps/shop-web", "apps/db", "apps/api"]
    assert len(set(folders(place, "a/b-c", "a-b/c", "x/c", "y/b-c"))) == 4


def test_an_application_keeps_its_folder_when_a_namesake_comes(tmp_path):
    place = place_with(tmp_path, {"apps/web/app/deployment.yaml": deployment("shop", "web")})
    assert folders(place, "blog/web", "shop/web") == ["apps/blog-web", "apps/web"]


def test_folders_are_within_those_of_namespaces_where_the_repository_has_them_so(tmp_path):
    place = place_with(tmp_path, {"apps/blog/pages/a.yaml": service("blog", "a")})
    assert folders(place, "shop/web") == ["apps/shop/web"]


def test_no_two_objects_get_one_file_and_an_owner_that_reads_no_subfolder_gets_none(tmp_path):
    layout = Layout(place_with(tmp_path, {"apps/web/service.yaml": service("shop", "other")}))
    objects = [service("shop", "web"), *(config_map("shop", name) for name in ("web", "web-a:b", "a-b"))]
    names = [layout.path("apps/web", "web", each).removeprefix("apps/web/") for each in objects]
    assert names == ["service-web.yaml", "configmap.yaml", "configmap-a-b.yaml", "configmap-a-b-2.yaml"]
    flat = Layout(place_with(tmp_path, {}, reads_subfolders=False))
    assert flat.path("apps/db", "db", service("shop", "db")) == "apps/db-service.yaml"


def test_a_new_kustomization_lists_what_was_read_without_it(tmp_path):
    layout = Layout(place_with(tmp_path, {"apps/web/old/a.yaml": service("shop", "a")}))
    files = layout.listings(["apps/web/sync.yaml", "apps/web/app/release.yaml"], ["apps/web/app"])
    assert {path: yaml.safe_load(text)["resources"] for path, text in files.items()} == {
        "apps/web/kustomization.yaml": ["old/a.yaml", "sync.yaml"],
        "apps/web/app/kustomization.yaml": ["release.yaml"],
    }


@pytest.mark.parametrize(
    ("start", "end", "in_artifact", "in_repository"),
    [
        ("@a/apps/test/**", "@artifact/test/", "test/web", "apps/test/web"),
        ("@a/infrastructure/**", "@artifact/", "controllers", "infrastructure/controllers"),
        ("@a/infrastructure/**", "@artifact/", "", "infrastructure"),
        ("@a/apps/test/", "@artifact/all/", "all/test", "apps/test"),
        ("@a/**", "@artifact/", "apps", "apps"),
    ],
)
def test_a_folder_of_an_artifact_is_traced_to_the_repository_and_back(start, end, in_artifact, in_repository):
    copies = [{"from": "@a/base/**", "to": "@artifact/base/"}, {"from": start, "to": end}]
    assert copied_from(in_artifact, copies) == (in_repository, copies[1])
    assert copied_to(in_repository, copies) == in_artifact


def test_users_wait_for_definers_and_nobody_waits_for_ever():
    chance = random.Random(1)
    for _ in range(300):
        defines = {each: {f"crd-{each}"} for each in range(6)}
        is_circular = chance.random() < 0.5
        uses = {
            a: {f"crd-{b}" for b in range(6 if is_circular else a) if chance.random() < 0.4} for a in range(7)
        }
        earlier = ordering.prerequisites(defines, uses)
        depths = ordering.depths(earlier)
        assert all(depths[other] < depths[each] for each in earlier for other in earlier[each])
        assert is_circular or all({f"crd-{b}" for b in earlier[a]} == uses[a] - {"crd-6"} for a in uses)
