"""Text from a cluster stays text, and secrets stay out, in every format."""

import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from faros_migrate.runs.verification import Check
from namespacecheck.pages import markdown
from namespacecheck.text import plain, shell

from . import report_records as records

FORMATS = ("table", "markdown", "html", "json", "yaml")
MARKUP = [
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    "\"><b a='1'>&amp;</title></pre></svg></details>",
    "[link](http://example.com) ![i](x) **b** _i_ ~~s~~ `c` a|b a\\|b",
    "x\n```\n# heading\n~~~\n| a |",
    "1. item",
    "--- ````` ---",
    "[bold red]x[/] [/nothing] :smile: {{ 7 * 7 }} {% x %}",
    "\x1b[2J\x1b]8;;http://example.com\x07x\x9b31m\r\u202e",
    'a"] --> evil["b %%{init: {}}%% fa:fa-car #35;',
    "$(touch x); 'y' & z\\",
]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def shown(*args, **options):
    """With all that a terminal can show."""
    return records.shown(*args, unfolded=True, **options)


def blocked(text):
    return records.migration(text, blockers=[records.notice(text, text, acceptable=True)])


def failed(text):
    check = Check(name=text, ok=False, message=text, objects=[records.tracked(text, text)])
    return records.verification(text, ok=False, checks=[check], path=text)


RESULTS = (blocked, records.rollback, failed, records.dry_run, records.paused)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        # A name is a code span only where nothing in it could end the span.
        if tag != "code":
            self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("text", MARKUP)
@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("output_format", ["html", "markdown"])
def test_markup_in_any_field_adds_no_element_and_reads_as_it_was_written(output_format, result, text):
    def page(words):
        out = shown(result(words), output_format, next_command=shell("faros-migrate", "--context", words))
        return Parsed(out if output_format == "html" else PARSER.render(out))

    hostile = page(text)
    assert hostile.tags == page("harmless").tags
    assert plain(text) in hostile.text


@pytest.mark.parametrize("text", MARKUP)
@pytest.mark.parametrize("result", RESULTS)
def test_a_terminal_shows_markup_as_it_was_written(result, text):
    assert "".join(plain(text).split()) in "".join(shown(result(text), "table").split())


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("result", RESULTS)
def test_no_format_passes_a_control_character_on(result, output_format):
    out = shown(result("".join(MARKUP)), output_format)
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize("text", MARKUP)
def test_a_mermaid_label_holds_nothing_that_mermaid_reads(text):
    fences = [token for token in PARSER.parse(shown(blocked(text), "markdown")) if token.info == "mermaid"]
    labels = re.findall(r'"([^"]*)"', fences[0].content)
    assert all(re.fullmatch(r"([\w /,()-]|#\d+;|<br>)+", label) for label in labels)
    decoded = [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels]
    assert any(plain(text) in label for label in decoded)


@settings(derandomize=True, max_examples=400, database=None)
@given(st.text("\\`*_[]()<>&|~#!-+=:.;1a@$ \n", min_size=1).filter(str.strip))
def test_escaped_markdown_is_one_run_of_the_same_text(text):
    for escape in (markdown.escape, markdown.code):
        for source, tags in ((escape(text), 1), (f"|h|\n|-|\n| {escape(text)} |", 7)):
            parsed = Parsed(PARSER.render(source))
            assert len(parsed.tags) == tags
            assert plain(text).strip() in parsed.text


def test_markdown_mentions_nobody_and_links_nothing():
    escaped = markdown.escape("@team #12 https://example.com www.example.com :tada: $x$")
    assert not re.search(r"@\w|#\d|\w://|www\.|(?<!\\):\w|(?<!\\)\$", escaped)


SECRET_WORDS = [
    ["--git-token=hunter2"],
    ["--git-token", "hunter2"],
    ["-Password", "hunter2 hunter2"],
    ["--client-secret=hunter2 hunter2"],
    ["--api-key", "-hunter2"],
    ["--proxy=https://bob:hunter2@example.com"],
    ["--hook=https://example.com/x?a=1&access_token=hunter2"],
    ["-c", "GIT_TOKEN='hunter2 hunter2' faros --db-password hunter2"],
    ["-c", 'true&&TOKEN="hunter2 hunter2" faros'],
]


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("words", SECRET_WORDS, ids=" ".join)
def test_a_secret_among_the_flags_is_masked(output_format, words):
    out = shown(records.migration(controllers=[records.controller(args=words)]), output_format)
    assert "hunter2" not in out
    assert "***" in out
    assert "--gittrack-mode=Disabled" in out


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("url", ["https://bob:hunter2@example.com/r", "https://example.com/r?token=hunter2"])
def test_the_credentials_of_a_url_appear_nowhere(output_format, result, url):
    out = shown(result(url), output_format)
    assert "hunter2" not in out
    assert "example.com/r" in out


@pytest.mark.parametrize("output_format", ["markdown", "html", "json", "yaml"])
def test_a_derived_deployment_shows_names_but_no_values(output_format):
    container = {
        "env": [{"name": "ANYTHING", "value": "hunter2"}, {"valueFrom": {"secretKeyRef": {"name": "keys"}}}],
        "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": "hunter2"}]}},
        "volumes": [{"secret": {"secretName": "deploy-key"}}],
    }
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "vault/token": "hunter2"}
    manifest = {"kind": "Deployment", "metadata": {"annotations": annotations}, "spec": container}
    plan = records.migration(controllers=[records.controller(manifest=manifest)])
    out = shown(plan, output_format)
    assert "hunter2" not in out
    assert all(name in out for name in ("ANYTHING", "keys", "deploy-key"))
    assert container["env"][0]["value"] == "hunter2"


@pytest.mark.parametrize(
    "text",
    ["add --copy-deploy-keys to go on", "--accept deploy-secret now", "--ignore-resource=secrets/v1 is set"],
)
def test_words_that_only_mention_secrets_are_kept(text):
    assert f'"reason": "{text}"' in shown(records.migration(reason=text), "json")
