"""`directory.labels`: the label that listings mean when they are asked for in a folder."""

import os

from beadlog.projections.project.config import Config
from beadlog.projections.project.discovery import Location


def directory_label(location: Location, config: Config) -> str | None:
    here = location.start.replace(os.sep, "/") + "/"
    project = os.path.dirname(os.path.dirname(location.beads_dir)).replace(os.sep, "/")
    labels = config.section("directory.labels")
    folders = [name for name in labels if f"/{name.strip('/')}/" in here.removeprefix(project)]
    return labels[max(folders, key=len)] if folders else None
