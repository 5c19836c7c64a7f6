"""Run a command, print its output and write its files."""

import os
from argparse import Namespace
from importlib import import_module
from pathlib import Path

from pdfast._base.files import write_atomically
from pdfast.cli.flags.common import Destination, Source, given
from pdfast.cli.output import Output


def run(options: Namespace, command_line: str) -> None:
    """Run the command that the options name."""
    _check_destinations(options)
    output = Output(command_line)

    def show() -> None:
        print(output.as_json() if options.json else output.as_text(), flush=True)

    try:
        import_module(f"pdfast.cli.commands.{options.command}").run(options, output)
    except (KeyboardInterrupt, Exception):
        if output.has_result:
            show()
        raise
    try:
        tables = given(options, "output") if output.rows is not None else {}
        files = {path: output.as_csv() for path in tables.values()}
        if options.report:
            from pdfast.cli.page import as_page

            files[options.report] = as_page(output)
        for path, content in files.items():
            write_atomically(path, content)
    finally:  # A full disk must not cost the result, nor a closed pipe the files.
        show()


def _check_destinations(options: Namespace) -> None:
    """Refuse now what would fail, or destroy a table, after a long run."""
    paths = [
        (name.replace("_", "-"), path)
        for name, value in vars(options).items()
        for path in (value if isinstance(value, list) else [value])
    ]
    taken = [Path(path).expanduser().resolve() for _, path in paths if isinstance(path, Source)]
    for name, path in paths:
        if not isinstance(path, Destination):
            continue
        target = Path(path).resolve()
        if target in taken or any(_same_file(target, other) for other in taken):
            raise ValueError(f"--{name} would overwrite {path}, which this command also uses.")
        writable = target.parent.is_dir() and os.access(target.parent, os.W_OK)
        # A finished search's checkpoint is only read.
        if target.is_dir() or not (writable or (name == "checkpoint" and target.exists())):
            raise ValueError(f"--{name} {path} must be a file in an existing, writable folder.")
        # `--report voices.csv` is a slip that would cost a table.
        if path.suffixes and target.suffix.lower() not in path.suffixes:
            raise ValueError(f"--{name} {path} must end in {path.suffixes[0]}.")
        taken.append(target)


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
