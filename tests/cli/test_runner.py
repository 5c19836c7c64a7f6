import subprocess
import sys
from pathlib import Path

import pytest

from pdfast.cli import main, parser
from tests.cli.helpers import COHORT, FRAME, Page, save


@pytest.mark.parametrize(("argument", "library"), [("--help", "numpy"), ("voices.csv", "sklearn")])
def test_quick_commands_load_no_slow_library(argument, library):
    command = [sys.executable, "-X", "importtime", "-m", "pdfast", "select", argument]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "subsets" in done.stdout
    assert library not in done.stderr


@pytest.mark.parametrize("command", parser.COMMANDS)
def test_each_command_shows_examples_that_parse(capsys, command):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    examples = capsys.readouterr().out.partition("examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        assert parser.build_parser().parse_args(example.split()[1:]).command == command


def test_a_finished_checkpoint_answers_from_a_read_only_folder(data, error, monkeypatch):
    line = "select voices.csv --no-evidence --checkpoint"
    first = data(f"{line} done.json")["selection"]
    monkeypatch.setattr("os.access", lambda *_: False)
    assert data(f"{line} done.json")["selection"]["features"] == first["features"]
    assert "writable" in error(f"{line} new.json")


@pytest.mark.parametrize("step", ["commands.select.search_section", "page.as_page"])
def test_existing_files_survive_a_failed_run(capsys, monkeypatch, step):
    def fail(*_):
        raise KeyError("late")

    for name in ("out.html", "out.csv"):
        Path(name).write_text("kept")
    monkeypatch.setattr(f"pdfast.cli.{step}", fail)
    line = ["select", "voices.csv", "--no-evidence", "--report", "out.html", "--output", "out.csv"]
    assert main(line) == 1
    assert "--traceback" in capsys.readouterr().err
    assert Path("out.html").read_text() == Path("out.csv").read_text() == "kept"
    with pytest.raises(KeyError):
        main([*line, "--traceback"])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("select voices.csv --output ./voices.csv", "would overwrite"),
        ("select voices.csv --report absent/out.html", "existing, writable folder"),
        ("select voices.csv --report other.csv", "must end in .html"),
    ],
)
def test_errors_take_one_line(error, line, words):
    assert words in error(line)


def test_users_names_are_never_rewritten(text, error):
    names = ["max_features", "beam_select screen= x=/--y"]
    save(FRAME.rename(columns=dict(zip(COHORT.planted, names, strict=True))))
    printed = text("select voices.csv --max-features 2 --report out.html")
    for name in names:
        assert f"  {name}\n" in printed
        assert name in Page("out.html").text
    assert "'min_features  2'" in error("select voices.csv --fixed 'min_features  2'")
