from beadlog.projections.values.times import SECOND_US
from tests.projections.world import World, exchange

MINUTE_US = 60 * SECOND_US


def test_a_heartbeat_keeps_the_work_and_expiry_alone_frees_nothing(tmp_path):
    world = World(tmp_path)
    with world.open("ana") as ana, world.open("ben") as ben:
        tracker = ana.tracker
        kept, dropped = (tracker.claim(tracker.create(title)["id"])["id"] for title in "ab")
        world.now += 14 * MINUTE_US
        assert tracker.reclaim() == []
        tracker.heartbeat(kept)
        world.now += 2 * MINUTE_US
        exchange(ana, ben)
        assert ben.tracker.reclaim() == []
        assert tracker.get(dropped)["status"] == "in_progress"
        assert [issue["id"] for issue in tracker.reclaim()] == [dropped]
        exchange(ana, ben)
        assert [issue["id"] for issue in ben.tracker.ready()] == [dropped]


def test_a_lease_from_an_earlier_turn_does_not_cost_the_present_one(tmp_path):
    world = World(tmp_path)
    with world.open("ana") as ana:
        tracker = ana.tracker
        issue = tracker.claim(tracker.create("Twice")["id"])["id"]
        tracker.heartbeat(issue)
        tracker.unclaim(issue)
        world.now += 60 * MINUTE_US
        tracker.update(issue, status="in_progress", assignee="ana")
        assert tracker.reclaim() == []
