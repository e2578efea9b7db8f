"""What a full-text search found, as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from beadlog.cli.output import Output, one_line
from beadlog.projections.tracker.shapes import Issue


def match_lines(
    output: Output,
    issues: Sequence[Issue],
    render: Callable[[Output, Sequence[Issue]], Iterable[str]],
) -> Iterator[str]:
    """Each issue as `render` gives it, and under its first line the passage that was found."""
    for issue in issues:
        first, *rest = render(output, [issue])
        yield first
        if (match := issue["match"])["field"] != "title":
            place = one_line(f"{match['field']} {match.get('comment_id', '')}".strip())
            yield f"    {output.paint(place + ':', 'dim')} {match['text']}"
        yield from rest
