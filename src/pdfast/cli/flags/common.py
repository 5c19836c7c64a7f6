"""The options that most commands share."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from functools import partial
from typing import Any, ClassVar


class Source(str):
    """The type of a path that a command reads, and so must not overwrite."""


class Destination(str):
    """The type of a path that a command writes, which is checked before the work starts."""

    suffixes: ClassVar[tuple[str, ...]] = ()


class PagePath(Destination):
    suffixes = (".html", ".htm")


class TablePath(Destination):
    suffixes = (".csv", ".txt")


def _whole(least: int, text: str) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"must be a whole number, {least} or more, not {text!r}")
    return int(text)


def at_least(least: int) -> dict[str, Any]:
    """Return the keywords of an option that takes a whole number."""
    return {"type": partial(_whole, least), "metavar": "N"}


COUNT = at_least(1)
JOBS: dict[str, Any] = {
    "type": int,
    "metavar": "N",
    "default": -1,
    "help": "cores to use (default: -1, for all)",
}


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options that were typed, so that the library's defaults stand."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def add_output(parser: ArgumentParser, *, csv: bool = True) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of text")
    add("--report", type=PagePath, metavar="PAGE.html", help="also write a page, with plots")
    if csv:
        add(
            "--output",
            type=TablePath,
            metavar="TABLE.csv",
            help="also write the result's rows as CSV",
        )
    add(
        "--progress",
        action=BooleanOptionalAction,
        default="auto",
        help="show progress on stderr (default: in a terminal)",
    )
    add("--traceback", action="store_true", help="show where an error arose")


def add_workers(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("where it runs").add_mutually_exclusive_group().add_argument
    add("--jobs", **JOBS)
    add("--workers", **COUNT, help="start a local Dask cluster, bound to loopback")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster, as in tcp://host:8786")
