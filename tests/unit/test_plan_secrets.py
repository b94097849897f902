"""A Deployment that a plan derives from Faros's is shown without what its other containers are told."""

from tests.running.commands import CAPTURES, faros_migrate
from tests.running.owner_tools import write_dump
from tests.unit.test_plan_dumps import controller


def test_the_scripts_and_init_containers_of_a_derived_deployment_are_masked(tmp_path):
    faros = controller(args=["--namespace=gitops"])
    pod = faros["spec"]["template"]["spec"]
    pod["initContainers"] = [{"name": "login", "image": "login", "args": ["-p", "hunter2"]}]
    script = "echo machine git.example login bob password hunter2 > .netrc"
    pod["containers"].append({"name": "keys", "image": "shell", "command": ["sh", "-ec"], "args": [script]})
    dumps = ("--from", CAPTURES / "single-namespace" / "before", "--from", write_dump(tmp_path, faros))
    for form in ("json", "html"):
        shown = faros_migrate("plan", *dumps, "-o", form).expect(0).out
        assert "initContainers" in shown
        assert "--clustergittrack-mode" in shown
        assert "hunter2" not in shown
