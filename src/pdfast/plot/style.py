"""The look that all plots share."""

from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#777777"
FIGURE_SIZE = (5.4, 3.8)
LONGEST_NAME = 36


def prepare(ax: Axes | None, title: str, xlabel: str = "", ylabel: str = "") -> Axes:
    """Return titled axes: those given, or new ones."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=FIGURE_SIZE, layout="constrained").add_subplot()
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(name: object) -> str:
    """Shorten a user's name to fit, and keep matplotlib from reading it as mathematics."""
    text = str(name)
    if len(text) > LONGEST_NAME:  # Names of one family differ at their ends.
        text = f"{text[: LONGEST_NAME // 2 - 1]}…{text[-LONGEST_NAME // 2 :]}"
    return text.replace("$", r"\$")
