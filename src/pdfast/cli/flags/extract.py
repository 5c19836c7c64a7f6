"""The options of `pdfast extract`."""

from argparse import ArgumentParser

from pdfast.cli.flags.common import COUNT, JOBS, Source, add_output

SUMMARY = "turn recordings into a table"
OPERANDS = "FOLDER --output TABLE.csv"
EXAMPLES = [
    "recordings --output voices.csv",
    "recordings --output voices.csv --label-pattern '(HC|PD)'",
]


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Source, metavar="FOLDER", help="folders of recordings, or files"
    )
    add = parser.add_argument_group(
        "measuring", "By default folders are the labels, and S01_2.wav is subject S01."
    ).add_argument
    add("--subject-pattern", metavar="REGEX", help="its first group, in a path, is the person")
    add("--label-pattern", metavar="REGEX", help="its first group, in a path, is the label")
    add("--pitch-floor", type=float, metavar="HZ", help="the lowest pitch (default: 75)")
    add("--pitch-ceiling", type=float, metavar="HZ", help="the highest pitch (default: 600)")
    add("--sample-rate", **COUNT, help="measure at this rate (default: the lowest among the files)")
    add("--jobs", **JOBS)
    add_output(parser)
