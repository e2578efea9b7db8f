"""Time against size, as an SVG file."""

from pathlib import Path


def plot(curves: dict[str, dict[int, float]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.plot(list(points), list(points.values()), marker="o", label=name)
    sizes = list(next(iter(curves.values())))
    axes.axhline(1, color="grey", linestyle=":", label="the floor")
    axes.set(xscale="log", ylim=(0, 2), xlabel="Beads", ylabel="Time, as a multiple of the floor")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower center", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "beadlog"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
