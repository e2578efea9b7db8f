"""Time against size, as an SVG file."""

from pathlib import Path


def plot(curves: dict[str, dict[str, dict[int, float]]], path: Path) -> None:
    """A panel for each way to start, on one scale."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.8), layout="constrained")
    (panels,) = figure.subplots(ncols=len(curves), sharey=True, squeeze=False)
    for axes, (way, commands) in zip(panels, curves.items(), strict=True):
        for name, points in commands.items():
            axes.plot(list(points), list(points.values()), marker="o", label=name)
        sizes = list(next(iter(commands.values())))
        axes.axhline(1, color="grey", linestyle=":", label="the floor")
        axes.set(xscale="log", xlabel="Beads", title=way.capitalize())
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylim=(0, None), ylabel="Time, as a multiple of the floor")
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "beadlog"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
