"""What a valid config file says to no effect. Every command reads it, so only doctor tells."""

import yaml

from beadlog.projections.project.textfiles import read_text
from beadlog.projections.setup.config_keys import doubt_about, likely_meant
from beadlog.projections.values.dropped import Dropped


def dropped_from(path: str) -> Dropped:
    dropped, lines = Dropped(path), dict[str, int]()

    def visit(node: yaml.Node | None, key: str) -> None:
        if isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                visit(value, f"{key}.{name.value}" if key else name.value)
        elif node is not None:
            if doubt_about(key):
                meant = likely_meant(key)
                dropped.without_effect(key + (f" (did you mean {meant}?)" if meant else ""))
            if key in lines:
                dropped.hidden(f"{key} on line {lines[key]}")
            lines[key] = node.start_mark.line + 1
            if not all(isinstance(item, str | yaml.ScalarNode) for item in node.value):
                dropped.left_out("items of a list that are not plain", key)

    visit(yaml.compose(read_text(path), yaml.BaseLoader), "")
    return dropped
