"""Routes arrows between columns of boxes, in box-drawing characters.

Lines leave a column on odd rows and enter the next on even ones, and each source has a vertical
lane of its own, so two lines run together only where they share a source or a target.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from beadlog.cli.render.terminal import pad, width

_NORTH, _SOUTH, _EAST, _WEST = 1, 2, 4, 8
_GLYPHS = " │││─╰╭├─╯╮┤─┴┬┼"


class _Column(NamedTuple):
    rows: list[str]
    exits: dict[str, int]
    entries: dict[int, list[str]]
    """For each row, the sources whose lines end there."""
    arrowheads: set[int]


def draw(
    layers: Sequence[Sequence[str]],
    needs: Mapping[str, Sequence[str]],
    boxes: Mapping[str, Sequence[str]],
) -> list[str]:
    """Each box is four rows high, and those of one layer are equally wide."""
    depths = {name: depth for depth, layer in enumerate(layers) for name in layer}
    earlier = {name: [n for n in needs[name] if depths[n] < depths[name]] for name in depths}
    last_use = {source: depths[name] for name in depths for source in earlier[name]}
    columns = []
    for depth, layer in enumerate(layers):
        passing = [name for name, last in last_use.items() if depths[name] < depth < last]
        columns.append(_column(layer, passing, earlier, boxes))
    height = max(len(column.rows) for column in columns)
    strips = [_padded(columns[0], height)]
    for left, right in pairwise(columns):
        strips += [_gutter(left, right, height), _padded(right, height)]
    heading = (f"LAYER {n // 2}" if n % 2 == 0 else "" for n in range(len(strips)))
    top = [pad(text, width(strip[0])) for text, strip in zip(heading, strips, strict=True)]
    return ["".join(parts).rstrip() for parts in (top, *zip(*strips, strict=True))]


def _column(
    layer: Sequence[str],
    passing: Sequence[str],
    earlier: Mapping[str, list[str]],
    boxes: Mapping[str, Sequence[str]],
) -> _Column:
    column = _Column([], {}, {}, set())
    for name in layer:
        top = len(column.rows)
        column.rows.extend(boxes[name])
        column.exits[name], column.entries[top + 2] = top + 1, earlier[name]
        column.arrowheads.add(top + 2)
    cells = width(column.rows[0])
    for name in passing:
        top = len(column.rows)
        column.rows.extend([pad("─╮", cells), " ╰".ljust(cells, "─")])
        column.exits[name], column.entries[top] = top + 1, [name]
    return column


def _padded(column: _Column, height: int) -> list[str]:
    return column.rows + [" " * width(column.rows[0])] * (height - len(column.rows))


def _gutter(left: _Column, right: _Column, height: int) -> list[str]:
    targets: dict[str, list[int]] = {}
    for row, sources in right.entries.items():
        for source in sources:
            targets.setdefault(source, []).append(row)
    cells = 2 * len(targets) + 2
    grid = [[0] * cells for _ in range(height)]
    joints: set[tuple[int, int]] = set()
    for number, (source, rows) in enumerate(targets.items()):
        lane, start = 2 * number + 1, left.exits[source]
        for x in range(lane):
            grid[start][x] |= _EAST | _WEST
        grid[start][lane] |= _WEST
        for row in rows:
            grid[row][lane] |= _EAST
            for x in range(lane + 1, cells):
                grid[row][x] |= _EAST | _WEST
        for y in range(min(start, *rows), max(start, *rows)):
            grid[y][lane] |= _SOUTH
            grid[y + 1][lane] |= _NORTH
        joints.update((y, lane) for y in (start, *rows))
    drawn = []
    for y, ways in enumerate(grid):
        # Where lines only cross, the upright one passes over.
        row_text = "".join(
            "│" if way & _NORTH and (y, x) not in joints else _GLYPHS[way]
            for x, way in enumerate(ways)
        )
        drawn.append(row_text[:-1] + "▶" if ways[-1] and y in right.arrowheads else row_text)
    return drawn
