from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from beadlog.projections.tracker.queries.cycles import find_cycles
from tests.projections.world import World

IDS = [f"t-{name}" for name in "abcdef"]
PAIRS = [(a, b) for a in IDS for b in IDS if a != b]


def on_a_cycle(edges):
    reach = set(edges)
    for _ in IDS:
        reach |= {(a, d) for a, b in reach for c, d in edges if b == c}
    return {a for a, b in reach if a == b}


@settings(max_examples=25)
@given(st.sets(st.sampled_from(PAIRS), min_size=3, max_size=10), st.sampled_from(IDS))
def test_the_cycles_are_real_and_name_every_bead_that_is_on_one(edges, closed):
    with TemporaryDirectory() as folder, World(Path(folder)).open("ana") as workspace:
        tracker = workspace.tracker
        for issue_id in IDS:
            tracker.create("T", id=issue_id, status="closed" if issue_id == closed else "open")
        for pair in sorted(edges):
            tracker.link(*pair, check_cycles=False)
        every = tracker.read(find_cycles)
        live = tracker.read(lambda board: find_cycles(board, live_only=True))
    for found, counted in ((every, edges), (live, {e for e in edges if closed not in e})):
        cycles = [[bead.id for bead in cycle] for cycle in found]
        assert {each for cycle in cycles for each in cycle} == on_a_cycle(counted)
        for cycle in cycles:
            assert cycle[0] == min(cycle)
            assert set(zip(cycle, [*cycle[1:], cycle[0]], strict=True)) <= counted
