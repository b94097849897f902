"""Counts the values and ConfigMap keys of charts that `adopt` would keep out of git, and lists them.

Usage: python -m benchmarks.withholding CHART_FOLDER...

Beside each folder, CHART_FOLDER.yaml has the output of `helm template`. Nothing is run or applied.
"""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

from faros_migrate.adopt.withholding import Withheld
from faros_migrate.releases import charts
from faros_migrate.releases.records import objects_of
from namespacecheck.objects import Json, ObjectId
from namespacecheck.secrecy.known import is_secret


def count_values(value: Any) -> int:
    """Those that are set. Each item of a list that is withheld whole counts."""
    if isinstance(value, dict | list):
        return sum(map(count_values, value.values() if isinstance(value, dict) else value))
    return int(value not in (None, ""))


def measure(name: str, values: Json, objects: list[Json]) -> Counter[str]:
    """As if the user had set each of the chart's defaults."""
    withheld = Withheld()
    for body in objects:
        withheld.allow([ObjectId.of(body).path, *map(str, (body["metadata"].get("labels") or {}).values())])
    withheld.allow_secret_names(ObjectId.of(body).name for body in objects if is_secret(body))
    withheld.learn_secrets(objects)
    for body in objects:
        withheld.learn_rendered(body)
    _, secret = withheld.split(values)
    files = [body.get("data") or {} for body in objects if body["kind"] == "ConfigMap"]
    suspects = [each for data in files for each in withheld.suspects(data, ("data",))]
    for field, why in (*withheld.held.items(), *((each.field, f"It {each.why}.") for each in suspects)):
        print(f"{name}: {field}: {why}")
    held = {"withheld values": count_values(secret), "blocked keys": len(suspects)}
    return Counter({"values": count_values(values), "ConfigMap keys": sum(map(len, files))} | held)


def main(folders: list[str]) -> None:
    total: Counter[str] = Counter()
    for folder in map(Path, folders):
        values = charts.mapping_in((folder / "values.yaml").read_bytes())
        rendered = objects_of(Path(f"{folder}.yaml").read_text())
        total.update(measure(folder.name, values, rendered))
    print(", ".join(f"{number:,} {what}" for what, number in total.items()))


if __name__ == "__main__":
    main(sys.argv[1:])
