import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import pdfast
from pdfast.cli import main
from pdfast.cli.flags.search import CRITERIA, SEARCHES
from pdfast.criteria import EBIC, LDEFS, CrossValidated
from tests.cli.helpers import FRAME, GROUPS, WORDS, Page, X, Y, save


def test_the_demo_finds_the_planted_features_and_says_that_it_is_simulated(data):
    output = data("select --demo --jobs 1 --permutations 19")
    assert output["selection"]["features"] == output["table"]["planted"]
    signals = output["evidence"]["signals"]
    assert sorted(s["features"][0] for s in signals) == sorted(output["table"]["planted"])
    assert output["table"]["simulated"]
    assert "simulated" in " ".join(output["selection"]["notes"])


@pytest.mark.parametrize("criterion", [c for c in CRITERIA if c not in ("linear", "ridge")])
@pytest.mark.parametrize("search", SEARCHES)
def test_select_equals_the_library(data, search, criterion):
    line = f"select voices.csv --search {search} --criterion {criterion} --max-features 2 --jobs 1"
    seed = {"random_state": 0} if search == "genetic" else {}
    expected = getattr(pdfast, f"{search}_select")(
        X, Y, groups=GROUPS, criterion=criterion, max_features=2, n_jobs=1, **seed
    )
    output = data(line)
    found = output["selection"]
    assert ("evidence" in output) == (search == "exhaustive" and criterion in ("ldefs", "bic"))
    assert (found["method"], found["n_subjects"]) == (search, 40)
    assert [row["score"] for row in found["ranking"]] == expected.ranking["score"].tolist()


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--threshold 0.6 --top 3", {"criterion": LDEFS(0.6), "top": 3}),
        ("--criterion EBIC --gamma 0.5 --screen 4", {"criterion": EBIC(0.5), "screen": 4}),
        (
            "--criterion naive-bayes --cv 3 --scoring f1 --size-weight 0.1",
            {"criterion": CrossValidated("naive_bayes", 3, "f1", size_weight=0.1)},
        ),
        ("--max-features all --within 6", {"max_features": None, "within": 6}),
        ("--min-features 7 --per-size", {"min_features": 7, "per_size": True}),
        (
            f"--fixed {X.columns[1].upper()} --together 2 3 --together 5 6",
            {"fixed_features": [1], "feature_groups": [[2, 3], [5, 6]]},
        ),
    ],
)
def test_select_passes_its_options_on(data, options, keywords):
    expected = pdfast.exhaustive_select(X, Y, groups=GROUPS, **keywords).ranking
    found = data(f"select voices.csv {options}")["selection"]["ranking"]
    assert [row["score"] for row in found] == expected["score"].tolist()


def test_text_says_what_was_chosen_in_the_commands_words(text):
    save(WORDS.drop(columns="id"))
    printed = " ".join(text("select voices.csv --max-features 2").split())
    for words in ["Positive class: 'PD'", "found. --subject names one", "raise --max-features"]:
        assert words in printed


def test_progress_goes_to_stderr(capsys):
    main(["select", "voices.csv", "--json", "--progress"])
    captured = capsys.readouterr()
    assert json.loads(captured.out)["selection"]["exact"]
    assert "%" in captured.err


def test_a_checkpoint_resumes_and_refuses_another_search(data, error):
    line = "select voices.csv --checkpoint state.json"
    assert not data(f"{line} --time-limit 0 --report early.html")["selection"]["exact"]
    assert data(line)["selection"]["ranking"] == data("select voices.csv")["selection"]["ranking"]
    assert "criterion" in error(f"{line} --criterion bic")


def test_ctrl_c_prints_the_best_so_far_and_keeps_old_files():
    Path("old.csv").write_text("kept")
    line = "select --demo --min-features 7 --max-features 7 --jobs 1 --json --output old.csv"
    with subprocess.Popen(
        [sys.executable, "-m", "pdfast", *line.split(), "--checkpoint", "state.json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not Path("state.json").exists():
            time.sleep(0.05)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    selection = json.loads(out)["selection"]
    assert (process.returncode, err) == (130, "pdfast: interrupted\n")
    assert (len(selection["features"]), selection["exact"]) == (7, False)
    assert Path("old.csv").read_text() == "kept"


def test_select_says_how_it_filled_empty_cells(text):
    save(FRAME.assign(gappy=np.where(X.index % 9, X.index % 4, np.nan)))
    assert "filled with its column's mean" in text("select voices.csv")


def test_gaps_get_the_mean_beside_a_covariate_of_words(data):
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    site = np.where(GROUPS % 3, "north", "south")
    save(FRAME.assign(**gappy, site=site))
    found = data("select voices.csv --covariates site --no-evidence")["selection"]
    filled = gappy.fillna(gappy.mean()).assign(site=site)
    expected = pdfast.exhaustive_select(filled, Y, groups=GROUPS, covariates=["site"])
    assert found["features"] == list(expected.features)
    assert found["score"] == pytest.approx(expected.score)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("select voices.csv --fixed nothing", "no column 'nothing' for --fixed"),
        ("select voices.csv --max-features 0", "1 or more"),
        ("select voices.csv --min-features 3 --max-features 2", "--max-features"),
        ("select voices.csv --criterion best", "invalid choice"),
        ("select voices.csv --covariates nothing", "no column 'nothing' for --covariates"),
        ("select voices.csv --weights nothing", "no column 'nothing' for --weights"),
        ("select voices.csv --weights 0", "none of them negative"),
        ("select voices.csv --search beam --within 2", "--within needs --search exhaustive"),
        ("select voices.csv --resamples 5 --criterion aic", "there is none with --criterion aic"),
        ("select voices.csv --seed -1", "--seed: must be a whole number, 0 or more"),
        ("evaluate voices.csv --folds 1", "--folds: must be a whole number, 2 or more"),
        ("select voices.csv --width 3", "--width needs --search beam"),
        ("select voices.csv --cv 3", "--cv needs --criterion logistic or"),
        ("select --demo --max-features 20 --criterion knn", "--search beam"),
    ],
)
def test_errors_take_one_line(error, line, words):
    assert words in error(line)


@pytest.mark.parametrize(("flag", "value"), [("--weights", 1.5), ("--covariates", "north")])
def test_a_gap_is_named_by_its_row_in_the_file(error, flag, value):
    save(FRAME.assign(extra=[value] * 3 + [None] + [value] * (len(FRAME) - 4)))
    assert "'extra' is missing in row 5." in error(f"select voices.csv {flag} extra")


def test_a_cross_validated_criterion_fills_gaps_inside_its_folds(data):
    gappy = X.where(np.random.default_rng(0).random(X.shape) > 0.2)
    save(gappy.assign(id=GROUPS, status=Y))
    output = data("select voices.csv --criterion knn --max-features 2")
    expected = pdfast.exhaustive_select(gappy, Y, groups=GROUPS, criterion="knn", max_features=2)
    assert output["selection"]["score"] == expected.score
    assert not output["notes"]


def test_select_leads_with_the_conclusion(text):
    save(WORDS)
    printed = text("select voices.csv --permutations 99 --report page.html")
    assert printed.startswith("Evidence\n--------\nThe data establish")
    assert "log-odds(PD) =" in printed
    assert "decision" not in printed
    page = Page("page.html")
    assert {"Signals", "The best subset's effects", "The real score against chance"} <= {
        *page.plots
    }
    assert "A set of features of which one matters" in page.text


def test_select_says_first_that_nothing_is_established(text):
    save(FRAME.assign(status=np.random.default_rng(1).integers(0, 2, 40).repeat(3)))
    assert text("select voices.csv").startswith("Evidence\n--------\nNothing is established")


def test_the_evidence_can_be_skipped_and_says_when_it_must_be(data):
    assert "evidence" not in data("select voices.csv --no-evidence")
    assert "because of --screen" in data("select voices.csv --screen 3")["notes"][0]


def test_covariates_of_words_and_weights_come_from_the_file(data):
    people = np.arange(len(X)) // 3
    extra = {"sex": np.array(["F", "M"])[people % 2], "age": 50.0 + people * 7 % 30}
    weights = 0.5 + people % 4
    save(FRAME.assign(**extra, w=weights))
    options = "--covariates SEX age --weights w --permutations 19 --resamples 2 --seed 3"
    found = data(f"select voices.csv {options}")["evidence"]
    expected = pdfast.assess(
        X.assign(**extra), Y, groups=GROUPS, covariates=list(extra), sample_weight=weights,
        permutations=19, resamples=2, random_state=3,
    )  # fmt: skip
    assert found["inclusion"] == pytest.approx(expected.inclusion.to_dict())
    assert found["permuted_scores"] == pytest.approx(expected.permuted_scores)
    assert {row["feature"] for row in found["effects"] if row["covariate"]} == {"sex=M", "age"}


def test_task_is_passed_on(data):
    save(FRAME.assign(status=np.arange(len(X)) // 3 % 21))
    output = data("select voices.csv --task classification --max-features 1 --permutations 3")
    assert len(output["evidence"]["intercepts"]) == 21


def test_select_takes_a_continuous_target(data):
    save(FRAME.assign(status=X.iloc[:, 2] + X.iloc[::-1, 0].to_numpy() * 0.1 * X.iloc[:, 2].std()))
    evidence = data("select voices.csv --permutations 19 --report page.html")["evidence"]
    assert evidence["equation"].startswith("y = ")
    assert X.columns[2] in data("select voices.csv --criterion ridge")["selection"]["features"]
