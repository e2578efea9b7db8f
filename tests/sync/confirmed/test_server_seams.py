"""Where server mode meets hooks, routing, peers and the config commands."""

from tests.postgres import join


def test_event_hooks_run_only_on_the_clone_that_wrote(team, postgres):
    url = postgres.url()
    ana, ben = join(team, "ana", url), join(team, "ben", url)
    hook = ben.beads / "hooks" / "on_create"
    hook.parent.mkdir()
    hook.write_text('#!/bin/sh\necho "$1" >> created\n')
    hook.chmod(0o755)

    ana.create("Hers")
    his = ben.create("His")

    assert (ben.path / "created").read_text().split() == [his]


def test_a_routed_command_leaves_this_projects_server_behind(team, bd, postgres):
    lib, environ = team.project("lib", prefix="lib"), {"BD_SERVER_URL": postgres.url()}
    bd.run("server", "use", environ["BD_SERVER_URL"])

    issue = bd.json("create", "Theirs", "--repo", "../lib", env=environ)["id"]

    assert (bd.ids("list"), lib.ids("list")) == ([], [issue])


def test_what_a_peer_brings_is_passed_on_to_the_server(team, bd, postgres):
    url, issue = postgres.url(), bd.create("From a peer")
    ana = join(team, "ana", url)
    ana.run("federation", "add-peer", "other", bd.path)

    ana.run("federation", "sync")

    assert join(team, "ben", url).ids("list") == [issue]


def test_config_does_not_print_a_password_from_the_environment(bd, postgres):
    url = postgres.url(user="guarded").replace("@", ":s3cret%2Fpw@")
    bd.run("server", "use", url)

    for command in (("get", "server.url"), ("show",)):
        shown = bd.run("config", *command, env={"BD_SERVER_URL": url})
        assert "guarded:***@" in shown
