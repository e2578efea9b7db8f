"""What is assumed of `gh` and of GitHub's answers."""

from datetime import UTC, datetime

from tests.projections.workflows.helpers import StandIn
from tests.projections.workflows.test_gates import SUCCESS, gate, outcomes


def test_settings_that_colour_or_trace_gh_do_not_reach_it(bd):
    gh, gate_id = StandIn(bd), gate(bd, "gh:pr", "7")
    gh.runs("", """echo "$CLICOLOR_FORCE$GH_FORCE_TTY$GH_DEBUG"'{"state": "OPEN"}'""")
    env = dict.fromkeys(("CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG"), "1")
    assert "gate condition not satisfied" in bd.fails("close", gate_id, env=env)


def test_a_run_on_another_branch_opens_no_gate(bd):
    bd.git("commit", "--allow-empty", "-qm", "Start")
    bd.git("tag", "v1")
    head = bd.git("rev-parse", "HEAD").strip()
    gh, theirs = StandIn(bd), {"databaseId": 9, "headBranch": "theirs", "headSha": "abc"}
    gate(bd, "gh:run", "ci.yml")
    gh.replies("run view", SUCCESS)
    gh.replies("run list", [theirs])
    assert "only on other branches" in bd.run("gate", "check")
    for ours in ({"headBranch": "main"}, {"headBranch": "v1"}, {"headSha": head}):
        gh.replies("run list", [theirs, theirs | ours | {"databaseId": 8}])
        assert outcomes(bd, "--dry-run") == ["resolved"]
        assert gh.calls[-1].startswith("run view 8 ")


def test_discover_finds_a_workflow_by_its_file_whatever_it_is_called(bd):
    gh, found, absent = StandIn(bd), gate(bd, "gh:run", "ci.yml"), gate(bd, "gh:run", "no.yml")
    run = f'{{"databaseId": 5, "name": "Build", "createdAt": "{datetime.now(UTC).isoformat()}"}}'
    gh.runs(
        "run list", f"case \"$*\" in *no.yml*) echo not found >&2; exit 1;; esac; echo '[{run}]'"
    )
    bd.run("gate", "discover")
    assert [bd.show(each)["await_id"] for each in (found, absent)] == ["5", "no.yml"]


def test_a_repository_that_may_not_be_seen_is_an_error_and_not_a_missing_run(bd):
    gh = StandIn(bd)
    gate(bd, "gh:run", "7"), gate(bd, "gh:pr", "7")
    gh.fails("run", "failed to get run: HTTP 404: Not Found (https://api.github.com/repos/o/r)")
    gh.fails("pr", "GraphQL: Could not resolve to a Repository with the name 'o/r'. (repository)")
    assert outcomes(bd) == ["error", "error"]
    gh.replies("run list", [])
    assert outcomes(bd) == ["escalated", "error"]
