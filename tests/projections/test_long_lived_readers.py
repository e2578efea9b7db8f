"""A reader that stays open, as a server's does, beside a writer."""


def test_having_seen_a_write_before_its_acknowledgement_costs_no_rebuild(bd):
    bd.run("batch", stdin="create task 2 Filler\n" * 200)
    head = bd.beads / "log/tracker/head"
    with bd.open() as reader, bd.open() as writer:
        follower = reader.tracker_store.follower
        assert reader.tracker.count() == 200
        acknowledged, folded = head.read_bytes(), follower.events_folded
        writer.tracker.create("Under way")
        head.write_bytes(acknowledged)

        # It found the lock free just before the writer took it, and finds it held the next time.
        assert reader.tracker.count() == 201
        with writer.tracker_store.lock():
            assert reader.tracker.count() == 200

        assert follower.events_folded - folded < 10
