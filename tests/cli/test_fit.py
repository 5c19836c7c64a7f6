from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdfast
from pdfast.cli.flags.model import MODELS
from tests.cli.helpers import FRAME, GROUPS, WORDS, Page, X, Y, save

OLD = GROUPS < 28


@pytest.fixture(autouse=True)
def cohorts(folder):
    save(WORDS[OLD])
    save(WORDS[~OLD], "new.csv")


@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_answers_as_its_table_does(data, error, model):
    options = f"--model {model} --max-features 3"
    fit = f"fit voices.csv --output model.pdfast {options}"
    if model in ("svm", "knn"):
        assert "--include-rows" in error(fit)
        assert not Path("model.pdfast").exists()
        fit += " --include-rows"
    features = data(fit)["model"]["features"]
    expected = data(f"predict voices.csv new.csv {options}")["predictions"]["subjects"]
    save(WORDS[~OLD][["id", *features]], "new.csv")
    output = data("predict model.pdfast new.csv")
    pd.testing.assert_frame_equal(*map(pd.DataFrame, (output["predictions"]["subjects"], expected)))
    assert 0 < len(output["model"]["features"]) <= 3


def test_validate_equals_the_library(data, text):
    model = pdfast.train(pdfast.make_detector(), X[OLD], Y[OLD], groups=GROUPS[OLD])
    expected = model.validate(X[~OLD], Y[~OLD], groups=GROUPS[~OLD]).by_subject
    text("fit voices.csv --output model.pdfast")
    save(FRAME[~OLD].assign(status=2 - Y, sex=GROUPS % 2).rename(columns={"status": "g"}), "b.csv")
    for line in ["voices.csv new.csv", "model.pdfast b.csv --target g --positive 1"]:
        report = data(f"validate {line} --output answers.csv")["evaluation"]
        found = pd.Series(report["by_subject"], dtype=float)
        np.testing.assert_allclose(found, list(expected.values()))
    assert (report["positive"], report["subgroup_sizes"]) == ("PD", {"0": 6, "1": 6})
    assert set(pd.read_csv("answers.csv")["label"]) == {"PD", "healthy"}


def test_validate_takes_patients_only_and_names_those_in_both_tables(text):
    patients = WORDS[(Y == 1) & (GROUPS >= 26)]
    save(patients, "new.csv")
    printed = text("validate voices.csv new.csv --report out.html")
    seen = f"Also in the training table: {patients['id'].iloc[0]}"
    assert printed.splitlines()[2].startswith(seen)
    assert "specificity" not in printed
    assert seen in Page("out.html").text.partition("What the numbers mean")[0]


def test_the_model_reads_new_tables_as_it_read_its_own(data, text):
    named = WORDS.assign(id=[f"audio/S{g}/{row}.wav" for row, g in enumerate(GROUPS)])
    named.iloc[::7, 0] = -999
    save(named[OLD])
    save(named[~OLD], "new.csv")
    text(r"fit voices.csv --output model.pdfast --missing -999 --subject-pattern '(S\d+)'")
    rows = pd.DataFrame(data("predict model.pdfast new.csv")["predictions"]["subjects"])
    assert (rows["subject"][0], set(rows["recordings"])) == ("S28", {3})
    assert rows["empty_cells"].any()


def test_a_continuous_target(data, text):
    scored = FRAME.assign(status=X.iloc[:, 0] * 3.5 + 0.1)
    save(scored[OLD])
    save(scored[~OLD], "new.csv")
    text("fit voices.csv --output model.pdfast --report fit.html")
    rows = pd.DataFrame(data("predict model.pdfast new.csv")["predictions"]["subjects"])
    np.testing.assert_allclose(rows["predicted"], scored["status"][~OLD], rtol=0.05)
    report = data("validate model.pdfast new.csv --report out.html")["evaluation"]
    assert report["by_subject"]["r2"] > 0.99


def test_refusals_lose_nothing(error, text):
    assert "must end in .pdfast" in error("fit voices.csv --output new.csv")
    text("fit voices.csv --output model.pdfast --model logistic")
    assert "overwrite" in error("predict model.pdfast new.csv --output model.pdfast")
    save(WORDS[~OLD].drop(columns="id"), "new.csv")
    assert "--independent-rows" in error("validate model.pdfast new.csv")
    assert "--independent-rows" in error("fit new.csv --output b.pdfast --specificity 0.9")
    Path("cut").write_bytes(Path("model.pdfast").read_bytes()[:-40])
    assert "damaged" in error("predict cut new.csv")


@pytest.mark.extras
def test_a_folder_of_recordings(data, error, text, data_folder):
    settings = "--sample-rate 6000 --pitch-floor 90.5"
    text(f"extract {data_folder}/recordings --output voices.csv {settings} --jobs 1")
    text("fit voices.csv --output model.pdfast")
    expected = data("predict model.pdfast voices.csv")["predictions"]["subjects"][6:]
    found = data(f"predict model.pdfast {data_folder}/recordings/PD")["predictions"]["subjects"]
    pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected))
    save(pd.read_csv("voices.csv").assign(sample_rate="8000 Hz"), "new.csv")
    assert "--sample-rate 6000" in error("predict model.pdfast new.csv")
    save(pd.read_csv("voices.csv").assign(pitch_floor="75 Hz"), "new.csv")
    assert "--pitch-floor 90.5" in error("predict model.pdfast new.csv")
