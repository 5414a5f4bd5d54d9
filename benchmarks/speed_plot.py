"""The README's plot of accuracy against speed."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from demux_memo.starters import starter_names


def plot(points: dict[str, tuple[float, float]], path: str) -> None:
    """`points` are texts per second and Jaccard, by name."""
    figure = Figure(figsize=(7, 3.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for name, (rate, jaccard) in points.items():
        is_ours = name in starter_names()
        axes.scatter(rate, 100 * jaccard, s=70, color="#ea580c" if is_ours else "#64748b", zorder=2)
        label = f"{name}\n{rate:,.0f}/s, {100 * jaccard:.1f}{'' if is_ours else ' as published'}"
        offset = (0, 9 if is_ours else -28)  # the peers lie close under one starter
        axes.annotate(label, (rate, 100 * jaccard), offset, textcoords="offset points", ha="center", fontsize=9)
    axes.set(xscale="log", xlabel="tweets per second, from raw text", ylabel="test Jaccard, SemEval English")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.16, 0.3)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
