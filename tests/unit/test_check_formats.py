"""namespacecheck's report for people is short, and says the same in each format."""

import html
import re

import pytest

from tests.running.commands import CAPTURES, namespacecheck
from tests.unit.check_objects import make, ref, save
from tests.unit.test_offline_imports import packages_imported

BEFORE = CAPTURES / "single-namespace" / "before"
GONE = ref(make("ConfigMap", "a/gone"))


def words(text):
    return re.findall(r"\w+", text)


@pytest.mark.parametrize("form", ["markdown", "html"])
@pytest.mark.parametrize("flags", [[], ["--all"]])
def test_markup_has_every_word_of_the_terminals_report_in_order(form, flags):
    lines = namespacecheck(BEFORE, *flags).expect(1).out.splitlines()
    markup = namespacecheck(BEFORE, *flags, "-o", form).expect(1).out
    rest = iter(words(html.unescape(re.sub("<.*?>", " ", markup))))
    said = [line for line in lines[1:] if line != lines[0] and not line.startswith("Add --all")]
    assert [word for word in words(" ".join([lines[0], *said])) if word not in rest] == []


def test_html_holds_what_a_terminal_only_counts():
    folded = "ClusterRoleBinding orchard:viewer (at risk)"
    assert folded not in namespacecheck(BEFORE).text
    assert folded in namespacecheck(BEFORE, "--all").text
    assert folded in namespacecheck(BEFORE, "-o", "html").out


def test_names_stay_text_in_markup(tmp_path):
    dump = save(tmp_path / "dump", make("ConfigMap", "a/<img src=x>[x](y)", GONE))
    assert "&lt;img src=x&gt;" in (page := namespacecheck(dump, "-o", "html").expect(1).out)
    assert "<img" not in page
    assert r"\<img src=x\>\[x\](y)" in namespacecheck(dump, "-o", "markdown").expect(1).out


def test_one_bad_reference_takes_at_most_18_lines_and_names_its_object(tmp_path):
    save(tmp_path / "dump", make("ConfigMap", "a/child", GONE), make("ConfigMap", "b/other"))
    result = namespacecheck("dump", "--target-version", "1.21", cwd=tmp_path).expect(1)
    assert len(result.out.splitlines()) <= 18
    assert "ConfigMap a/child (deleted)" in result.out and "--all " not in result.out


def test_a_namespace_that_goes_is_never_folded_away(tmp_path):
    roles = [make("ClusterRole", f"role-{number}", GONE) for number in range(20)]
    dump = save(tmp_path / "dump", *roles, make("Namespace", "shop", GONE), make("ConfigMap", "a/b"))
    text = namespacecheck(dump, "--target-version", "1.17").expect(1).text
    assert "─ Namespace shop (" in text and "20 more: 20 ClusterRole" in text


def test_the_terminals_report_loads_neither_templates_nor_rich(tmp_path):
    assert not packages_imported(1, "namespacecheck", BEFORE, cwd=tmp_path) & {"jinja2", "rich"}
    assert "jinja2" in packages_imported(1, "namespacecheck", BEFORE, "-o", "html", cwd=tmp_path)
