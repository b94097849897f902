"""What the reports say, and that they stay short."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faros_migrate.operations.migrate import picture as ownership
from faros_migrate.operations.migrate.plan import OwnerChange
from faros_migrate.reports.masking import masked_document
from faros_migrate.reports.output import Output
from faros_migrate.runs.verification import Check, Uids
from namespacecheck.formats.output import compile_filter
from namespacecheck.pages.wording import duration
from tests.running.commands import ROOT
from tests.unit.report_records import report_of

from . import report_records as records
from .report_records import migration, notice, shown, track, verification

REPORTS = ("table", "markdown", "html")
FAILED = Check(name="adopted", ok=False, message="No track.", objects=[records.tracked("shop", "web")])
EXCUSED = Check(name="adopted", ok=True, warning=True, message="Stranded.")


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (migration(), "Ready to apply: single-namespace migration"),
        (migration(warnings=[notice("x")]), "Ready to apply: single-namespace migration, with 1 warning"),
        (
            migration(blockers=[notice("x")]),
            "Blocked: 1 problem to solve before the single-namespace migration",
        ),
        (migration(blockers=[notice("x")], steps=[]), "Blocked: 1 problem"),
        (migration(steps=[]), "Nothing to do"),
        (migration(cluster=None, controllers=[]), "Preview from dumps: single-namespace migration"),
        (records.rollback(), "Ready to apply: rollback of run 1"),
        (verification(), "Verified: 3 checks passed"),
        (verification(checks=[EXCUSED]), "Verified, with 1 warning"),
        (verification(ok=False, checks=[FAILED]), "Not verified: 1 of 1 check failed"),
        (verification(ok=False, complete=False), "Not verified: part of the cluster could not be seen"),
    ],
)
def test_the_verdict_comes_first(result, verdict):
    assert shown(result, "table").startswith(verdict)
    assert f"<h1>{verdict}" in shown(result, "html")
    assert verdict in shown(result, "markdown").splitlines()[2]


def test_only_an_acceptable_blocker_can_be_accepted():
    for acceptable, verdict in ((True, "Ready"), (False, "Blocked")):
        plan = migration(blockers=[notice("x", "self-managed", acceptable=acceptable)])
        assert shown(plan, "table", accepted=["self-managed"]).startswith(verdict)


def test_the_terminal_fits_80_columns_and_ends_with_the_whole_next_command():
    command = "faros-migrate apply --context " + "c" * 200
    *lines, last = shown(migration("n" * 250), "table", next_command=command).splitlines()
    assert last == f"Next: {command}"
    assert max(map(len, lines)) <= 80
    assert not any(line.endswith(" ") or "…" in line for line in lines)


def test_a_report_can_go_to_stderr(capsys):
    Output().tell(report_of(migration()), stderr=True)
    out, err = capsys.readouterr()
    assert (out, err.split(":")[0]) == ("", "Ready to apply")


def test_a_filter_turns_a_table_into_json():
    assert shown(migration(), "table", compile_filter(".path")) == "single-namespace\n"


def test_json_loads_neither_rich_nor_jinja2():
    script = (
        "import sys; from tests.unit.report_records import migration, shown;"
        "shown(migration(), 'json'); sys.exit(bool({'rich', 'jinja2'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)


def test_a_controller_is_a_diff_with_one_line_a_flag():
    assert (
        "- image: quay.io/pusher/faros:v0.6.1\n+ image: quay.io/pusher/faros:v0.7.0\n  replicas: 1\n"
        "  --leader-election\n  --sync-period 5m\n  --name=team\n+ --gittrack-mode=Disabled\n"
    ) in shown(migration(), "markdown")


@pytest.mark.parametrize("output_format", REPORTS)
def test_a_verification_shows_lost_uids_the_objects_and_the_timeline(output_format):
    out = shown(
        verification(ok=False, checks=[FAILED], uids=Uids(before=2000, kept=1999)),
        output_format,
        unfolded=True,
    )
    for words in ("1,999 of 2,000", "GitTrackObject shop/web", "cut off", "1 min 10 s", "3 min 10 s"):
        assert words in out
    assert "was deleted or" not in out


def test_checks_that_passed_take_one_line_and_all_lists_them():
    checks = [Check(name=f"check-{at}", ok=True, message="Well.") for at in range(24)]
    notable = Check(name="protected", ok=True, notable=True, message="The annotation stays on.")
    short = shown(verification(checks=[*checks, notable]), "table")
    assert short.startswith("Verified: 25 checks passed\n") and "check-" not in short
    assert "The annotation stays on." in short and "Add --all to see: passed checks, timeline." in short
    failed = shown(verification(ok=False, checks=[*checks, FAILED]), "table")
    assert (
        "1 of 25 checks failed" in failed and "GitTrackObject shop/web" in failed and "check-" not in failed
    )
    for output_format in REPORTS:
        assert "check-23" in shown(verification(checks=checks), output_format, unfolded=True)


def test_uids_that_were_not_compared_are_not_called_kept():
    assert "Not compared" in shown(verification(uids=None, timeline=[], downtime_seconds=None), "markdown")


def test_a_large_cluster_makes_a_short_report():
    plan = migration(
        ownership=records.transfers(20, 200, each=3),
        controllers=[records.controller(f"faros-{at}", [f"--namespace=n{at}"]) for at in range(200)],
        warnings=[notice(f"warning {at}") for at in range(500)],
    )
    assert len(shown(plan, "table").splitlines()) < 220
    assert len(shown(plan, "markdown")) < 65_536 / 2  # GitHub's limit for a pull request's text.
    assert len(shown(plan, "html")) < 80_000
    assert shown(plan, "json", compile_filter(".findings | length")) == "11940\n"


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(st.dictionaries(st.tuples(st.integers(0, 14), st.integers(0, 20)), st.integers(1, 9), min_size=1))
def test_grouping_neither_loses_nor_repeats_an_object(counts):
    transfers = [
        OwnerChange(
            namespace=f"n{place}" if place else "",
            count=number,
            before=track(f"n{owner + 1}", "track"),
            after=track(f"n{place}" if place else "", "track"),
            invalid=0 if place == owner + 1 else number,
            stripped=0,
        )
        for (owner, place), number in counts.items()
    ]
    totals = sum(counts.values()), sum(transfer.invalid for transfer in transfers)
    document = masked_document(migration(ownership=transfers))
    flows = [flow for band in ownership.picture(document).bands for flow in band.flows]
    rows = ownership.by_namespace(document["ownership"])[0].rows
    assert (sum(flow.count for flow in flows), sum(flow.invalid for flow in flows)) == totals
    assert (sum(row[1] for row in rows), sum(row[2] for row in rows)) == totals
    assert max(len(flows), len(rows)) <= 12


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0 s"), (0.26, "0.3 s"), (9.99, "10 s"), (59.6, "1 min"), (95, "1 min 35 s"), (7390, "2 h 3 min")],
)
def test_a_duration_has_at_most_two_units(seconds, words):
    assert duration(seconds) == words


@pytest.mark.parametrize("length", range(0, 68, 3))
def test_the_terminal_never_cuts_a_word_of_a_table_that_a_line_could_hold(length):
    plan = migration()
    url = f"git@host:{'r' * length}"
    for number, manifest in enumerate(plan.cluster_git_tracks):
        manifest["spec"] |= {
            "repository": url,
            "reference": f"v{number}",
            "subPath": "clusters/production a b",
        }
    out = shown(plan, "table", unfolded=True).partition("Manifests to create")[0]
    assert out.count(url) == out.count("clusters/production") == len(plan.cluster_git_tracks)
    assert max(map(len, out.splitlines())) <= 80


def test_a_repository_that_all_new_tracks_share_is_named_once():
    out = shown(migration(), "table", unfolded=True).partition("Manifests to create")[0]
    assert out.count("git@example.com:ops/config.git") == 1


def test_a_cluster_that_is_losing_objects_is_not_said_to_risk_nothing():
    plan = migration(findings=[], collector=None, blockers=[notice("x", "already-losing-objects")])
    assert "At risk today      Being deleted now." in shown(plan, "table")


def test_uids_that_could_not_be_listed_are_not_called_lost():
    out = shown(verification(ok=False, complete=False, uids=Uids(before=20, kept=18)), "table")
    assert "18 of 20 UIDs kept. 2 objects could not be compared." in " ".join(out.split())


def test_an_unfolded_dry_run_has_one_line_a_write_and_shows_rejections_first():
    result = records.dry_run("a-long-name-" * 6)
    lines = shown(result, "table", unfolded=True).splitlines()
    lines = [line for line in lines if "a-long-name-" * 6 + ":" in line]
    assert [line.count("a-long-name-" * 6) for line in lines] == [3, 2, 3]
    assert ["REJECTED" in line for line in lines] == [True, False, True]


@pytest.mark.parametrize("output_format", REPORTS)
def test_a_pause_says_in_every_format_what_it_waits_for(output_format):
    assert "kubectl apply -f proposed.yaml" in shown(records.paused("proposed.yaml"), output_format)


@pytest.mark.parametrize("length", range(0, 131, 10))
def test_the_terminal_never_cuts_a_path_in_the_timeline(length):
    result, path = verification(), f"{'s' * length}/record.json"
    result.timeline[-1].message = f"saved all that the run has done to {path}"
    out = shown(result, "table", unfolded=True)
    assert path in out and all(len(line) <= 80 or line.strip() == path for line in out.splitlines())
    assert "  2026-03-04 00:01:00  strip       1 min 10 s  done" in out
