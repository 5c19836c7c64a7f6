"""The commands' options and help. Nothing imported here may load NumPy."""

import re
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from typing import Any, NoReturn

from pdfast import __version__
from pdfast.studies import NAMES as STUDIES

SEARCHES = ("exhaustive", "beam", "genetic")
CROSS_VALIDATED = ("logistic", "knn", "naive_bayes")
CRITERIA = ("ldefs", "aic", "bic", "ebic", *CROSS_VALIDATED)
MODELS = ("detector", "logistic", "svm", "knn", "mfnn")

SUMMARIES = {
    "select": "find the best small set of features",
    "evaluate": "measure a model on people that it has not seen",
    "audit": "look for faults in a table",
    "predict": "give each new subject a probability and a risk class",
    "reproduce": "rerun a published study, by its own protocol and split by subject",
}
OPERANDS = {"predict": "TRAIN NEW", "reproduce": "NAME FILE"}
EXAMPLES = {
    "select": [
        "--demo",
        "voices.csv --max-features 3 --output ranking.csv",
        "voices.csv --search beam --max-features 10",
        "voices.csv --search genetic --criterion knn --scoring f1",
        "voices.csv --max-features 4 --workers 2 --checkpoint search.json",
    ],
    "evaluate": [
        "voices.csv --report out.html",
        "voices.csv --target status --subject name --repeats 3",
        "voices.csv --search exhaustive --max-features 2",
    ],
    "audit": ["voices.csv", "voices.csv --json"],
    "predict": ["voices.csv new.csv --output risks.csv"],
    "reproduce": ["knn-distances voices.csv --quick"],
}

_PYTHON_WORDS = {
    r"\b\w+=/--": "--",
    r"\b(min|max)_features\b": r"--\1-features",
    r"\bfixed_features\b": "--fixed",
    r"\bscreen=": "--screen",
    r"\bbeam_select\b": "--search beam",
    r"subjects(\s)\(groups\)": r"subjects\1(--subject)",
}


def in_command_words(text: str) -> str:
    """Make the library's advice name this program's options."""
    for python, command in _PYTHON_WORDS.items():
        text = re.sub(python, command, text)
    return text


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "required" in message and ("FILE" in message or "TRAIN" in message):
            message += " (put files before options that take a list, such as --drop)"
        self.exit(2, f"pdfast: error: {message}. See {self.prog} --help.\n")


def build_parser() -> ArgumentParser:
    """Return the parser of the whole command line."""
    parser = _Parser(
        prog="pdfast",
        description="Exact feature selection and Parkinson's detection from voice tables.\n"
        "A research tool: it makes no diagnosis.",
        **_examples([f"{name} {EXAMPLES[name][0]}" for name in SUMMARIES]),
    )
    parser.add_argument("--version", action="version", version=f"pdfast {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    commands = {
        name: subparsers.add_parser(
            name,
            help=summary,
            usage=f"%(prog)s {OPERANDS.get(name, '(FILE | --demo)')} [options]",
            description=f"{summary.capitalize()}.",
            **_examples([f"{name} {example}" for example in EXAMPLES[name]]),
        )
        for name, summary in SUMMARIES.items()
    }
    select, evaluate, audit, predict, reproduce = commands.values()

    reproduce.add_argument("name", metavar="NAME", choices=STUDIES, help=", ".join(STUDIES))
    reproduce.add_argument("--quick", action="store_true", help="a smaller run, for a first look")
    for command in (select, evaluate, audit, reproduce):
        source = command.add_mutually_exclusive_group(required=True)
        source.add_argument(
            "file", nargs="?", metavar="FILE", help="CSV, TSV, .xlsx, ARFF, Parquet"
        )
        source.add_argument("--demo", action="store_true", help="use a simulated cohort instead")
    predict.add_argument("file", metavar="TRAIN", help="the labelled table to learn from")
    predict.add_argument("new", metavar="NEW", help="recordings with the same feature columns")
    predict.add_argument("--new-subject", metavar="COLUMN", help="NEW's subject column")
    predict.add_argument("--new-sheet", metavar="NAME", help="NEW's sheet")

    _add_search(select)
    for command in (evaluate, predict):
        _add_model(command)
    _add_validation(evaluate)
    for command in commands.values():
        _add_table(command)
        _add_output(command, csv=command is not reproduce)
    for command in (select, evaluate, reproduce):
        _add_workers(command)
    return parser


def _examples(lines: list[str]) -> dict[str, Any]:
    return {
        "epilog": "\n  pdfast ".join(["examples:", *lines]),
        "formatter_class": RawDescriptionHelpFormatter,
    }


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)


_COUNT: dict[str, Any] = {"type": _count, "metavar": "N"}


def _add_table(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading the table", "A COLUMN is a name, or a position from 0 (-1 is the last)."
    ).add_argument
    add("--target", metavar="COLUMN", help="the label (default: status, class, label, diagnosis)")
    add("--subject", metavar="COLUMN", help="the person (default: id, subject, patient, name)")
    add("--drop", metavar="COLUMN", action="extend", nargs="+", help="columns to ignore")
    add("--positive", metavar="LABEL", help="the class that counts as positive")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark, . or ,")


def _add_method(group: Any, default_search: str) -> None:
    add = group.add_argument
    add("--search", choices=SEARCHES, help=f"which subsets to try (default: {default_search})")
    add(
        "--criterion",
        choices=CRITERIA,
        type=lambda name: name.lower().replace("-", "_"),
        help="what a subset is worth (default: ldefs, or logistic in a genetic search)",
    )
    add("--max-features", **_COUNT, help="the most features to select")
    add("--seed", type=int, default=0, metavar="N", help="seeds every random step (default: 0)")


def _add_search(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the search")
    _add_method(group, "exhaustive")
    add = group.add_argument
    add("--min-features", **_COUNT, help="the smallest subset (default: 1)")
    add("--top", **_COUNT, help="how many subsets to keep (default: 10)")
    add("--per-size", action="store_true", help="keep that many of each size")
    columns: dict[str, Any] = {"metavar": "FEATURE", "nargs": "+"}
    add("--fixed", **columns, action="extend", help="features that every subset holds")
    add("--together", **columns, action="append", help="features taken or left as one; repeatable")
    add("--screen", **_COUNT, help="first keep only the N features of highest DASR weight")
    add("--time-limit", type=float, metavar="SECONDS", help="stop then, with the best so far")
    add("--checkpoint", metavar="PATH", help="save progress here; the same command resumes")

    add = parser.add_argument_group("options of one search or criterion").add_argument
    add("--width", **_COUNT, help="beam: subsets kept at each size")
    add("--population", **_COUNT, help="genetic: subsets in a generation")
    add("--generations", **_COUNT, help="genetic: the most generations")
    add("--patience", **_COUNT, help="genetic: stop after N generations without a gain")
    add("--threshold", type=float, metavar="P", help="ldefs: the decision probability to reach")
    add("--gamma", type=float, metavar="G", help="ebic: the charge for the number of subsets")
    add("--cv", **_COUNT, help="logistic, knn, naive_bayes: folds, which keep subjects whole")
    add("--scoring", metavar="NAME", help="the same: balanced_accuracy, accuracy, f1, roc_auc, ...")
    add("--size-weight", type=float, metavar="V", help="the same: the weight of using few features")


def _add_model(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "the model",
        "By default, the detector that pdfast recommends. Any other model follows a search,\n"
        "and --search or --criterion alone means a logistic model.",
    )
    group.add_argument("--model", choices=MODELS, help="the classifier")
    _add_method(group, "beam")


def _add_validation(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the evaluation").add_argument
    add("--folds", **_COUNT, default=10, help="folds of whole subjects (default: 10)")
    add("--repeats", **_COUNT, default=1, help="times to deal the folds anew (default: 1)")
    add("--permutations", **_COUNT, default=0, help="reruns on shuffled labels, for a p-value")
    add("--independent-rows", action="store_true", help="state that each row is another person")


def _add_output(parser: ArgumentParser, *, csv: bool) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of text")
    add("--report", metavar="PAGE.html", help="also write one self-contained page, with plots")
    if csv:
        add("--output", metavar="TABLE.csv", help="also write the result's rows as CSV")
    add(
        "--progress",
        action=BooleanOptionalAction,
        default="auto",
        help="show progress on stderr (default: in a terminal)",
    )
    add("--traceback", action="store_true", help="show where an error arose")


def _add_workers(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("where it runs").add_mutually_exclusive_group().add_argument
    add("--jobs", type=int, metavar="N", default=-1, help="cores to use (default: -1, for all)")
    add("--workers", **_COUNT, help="start a local Dask cluster, bound to loopback")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster, as in tcp://host:8786")
