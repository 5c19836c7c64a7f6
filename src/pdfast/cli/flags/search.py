"""The options that name a search, for `select` and for a model's selector."""

from typing import Any

from pdfast.cli.flags.common import COUNT, at_least

SEARCHES = ("exhaustive", "beam", "genetic")
CROSS_VALIDATED = ("logistic", "knn", "naive_bayes", "linear", "ridge")
CRITERIA = ("ldefs", "aic", "bic", "ebic", *CROSS_VALIDATED)


def _count_or_all(text: str) -> int | str:
    return "all" if text.lower() == "all" else int(COUNT["type"](text))


def add_method(group: Any, default_search: str, *, every_size: bool = False) -> None:
    add = group.add_argument
    add("--search", choices=SEARCHES, help=f"which subsets to try (default: {default_search})")
    add(
        "--criterion",
        choices=CRITERIA,
        type=lambda name: name.lower().replace("-", "_"),
        help="what a subset is worth (default: ldefs, or logistic in a genetic search)",
    )
    size = {"type": _count_or_all} if every_size else {}
    most = "the most features to select" + ', or "all" for every size' * every_size
    add("--max-features", **COUNT | size, help=most)
    add("--seed", **at_least(0), default=0, help="seeds every random step (default: 0)")
