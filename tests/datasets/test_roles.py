"""Labels, subjects, codes and leaks in tables as clinics keep them."""

import io
import re

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pytest

import pdfast
from pdfast.datasets import TableError, read_recordings, read_table
from pdfast.datasets.reader import read_cohort
from tests.datasets.helpers import CLEAN, FRAME, LABELS, VALUES, statistical, with_column

PEOPLE = np.repeat(np.arange(12), 3)
TAKES = np.tile([1, 2, 3], 12)
VOICES = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (36, 2)), columns=["f0", "cpp"])
CLINIC = VOICES.assign(Status=np.where(PEOPLE < 6, "control", "PwP"))


def suggested(text):
    """The keywords that a message suggests."""
    return dict(re.findall(r"(\w+)=r?'([^']*)'", text))


@pytest.mark.parametrize(
    ("name", "options", "n_rows", "n_subjects"),
    [
        ("label_copy.csv", {}, 48, 24),
        ("exam_number.csv", {}, 80, 40),
        ("missing_code.csv", {"missing": []}, 48, 24),
        ("spss_null.xlsx", {}, 16, 8),
        ("numbers_restart_per_class.csv", {"subject": ["subject", "diagnosis"]}, 48, 24),
        ("redcap.csv", {}, 36, 12),
        ("subject_is_folder.csv", {"subject": "path", "subject_pattern": r"/(\w+)/"}, 36, 12),
        ("class_in_the_id.csv", {"target": "subject", "label_pattern": r"(\D+)"}, 8, 8),
        ("opensmile_python.csv", {}, 16, 8),
        ("merged_cells.xlsx", {}, 16, 8),
        ("label_on_first_visit.csv", {}, 16, 8),
        ("header_repeated.csv", {}, 16, 8),
    ],
)
def test_awkward_files(data_folder, name, options, n_rows, n_subjects):
    table = read_table(data_folder / "awkward" / name, **options)
    assert table.X.columns.tolist() == ["jitter", "shimmer", "hnr"]
    assert (len(table.X), table.groups.nunique(), table.classes) == (
        n_rows,
        n_subjects,
        ("HC", "PD"),
    )


def test_the_real_feature_wins_once_the_code_is_named(data_folder):
    with pytest.raises(TableError, match=r"missing=\[-999\]"):
        read_table(path := data_folder / "awkward/missing_code.csv")
    table = read_table(path, missing=[-999])
    X = table.X.fillna(table.X.mean())
    assert list(pdfast.exhaustive_select(X, table.y, max_features=1).features) == ["hnr"]


@pytest.mark.parametrize("code", [-1, -9, 99, -99, 999.9, 9999, -888, 999999])
def test_a_far_code_is_asked_about(code):
    frame = CLINIC.assign(cpp=CLINIC["cpp"].mask(PEOPLE == 4, code))
    with pytest.raises(TableError, match=rf"row 13, column 'cpp'.*missing=\[{code}\]"):
        read_table(frame)
    table = read_table(frame, missing=[code])
    assert table.X["cpp"].isna().tolist() == (PEOPLE == 4).tolist()
    assert read_recordings(frame, like=table).X.equals(table.X)
    assert read_table(frame, missing=[]).X["cpp"][12] == code


def test_a_usual_code_within_reach_is_a_value():
    frame = CLINIC.assign(age=[99, *range(50, 85)], sign=[-1, 1, 1] * 12)
    assert read_table(frame).X.shape == (36, 4)


def test_words_and_zeros_can_be_missing(read):
    table = read(CLEAN.replace("122.4", "N.D.").replace(",77,", ",0,"), missing=["n.d.", 0])
    assert (table.X.isna().sum().tolist(), table.y.tolist()) == ([1, 0, 1, 0], LABELS)


@pytest.mark.parametrize("name", ["Record ID", "study_id", "PATNO", "USUBJID", "spk", "healthCode"])
def test_other_names_for_the_subject(name):
    table = read_table(CLINIC.assign(**{name: PEOPLE * 7, "visit": TAKES}))
    assert (table.groups.nunique(), table.X.columns.tolist()) == (12, ["f0", "cpp"])


def test_counts_and_indices_are_no_identifiers():
    names = ["Number of pulses", "numPeriodsPulses", "pulse_number", "handicap index", "centroid"]
    frame = CLINIC.assign(**dict.fromkeys(names, TAKES), sample_id=TAKES / 4)
    assert read_table(frame).X.shape == (36, 8)


@pytest.mark.parametrize(
    "spell",
    [
        lambda person, take: 100 + 7 * person,
        r"D:\rec\P{}\a{}.wav".format,
        "data/v{}/day{}/a.wav".format,
        "all/v{}_take_{}.wav".format,
        "B{}x{}.wav".format,
    ],
)
def test_the_advice_gives_the_subjects(spell):
    frame = CLINIC.assign(quelle=list(map(spell, PEOPLE, TAKES)))
    table = read_table(frame, **suggested(read_table(frame).subject_advice))
    assert table.groups.factorize()[0].tolist() == PEOPLE.tolist()
    assert read_recordings(frame, like=table).groups.equals(table.groups)


@pytest.mark.parametrize("spell", ["{}{}".format, "a/{}/s{}.wav".format, "{1}-{0}".format])
def test_the_advice_gives_the_classes(spell):
    frame = VOICES.assign(speaker=list(map(spell, CLINIC["Status"], PEOPLE)))
    with pytest.raises(TableError) as refusal:
        read_table(frame)
    table = read_table(frame, **suggested(str(refusal.value)))
    assert (table.y.tolist(), table.groups.nunique()) == ([0] * 18 + [1] * 18, 12)


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "no regular"), ("7", "parentheses"), ("(7)", "'8', in row 4")]
)
def test_bad_patterns(read, pattern, message):
    with pytest.raises(TableError, match=message):
        read(CLEAN, subject_pattern=pattern)


def test_numbers_that_restart_in_each_class():
    frame = CLINIC.assign(id=PEOPLE % 6)
    table = read_table(frame)
    finding = pdfast.audit(table.X, table.y, table.groups)["conflicting_labels"]
    assert 'subject=["id", "Status"], which gives 12' in finding.message
    assert read_table(frame, subject=["Status", "id"]).groups.nunique() == 12
    table = read_table(frame, subject=["id", "Status"])
    assert table.groups.factorize()[0].tolist() == PEOPLE.tolist()
    with pytest.raises(TableError, match="only 'id'"):
        read_recordings(frame.drop(columns="Status"), like=table)


def test_one_path_can_give_the_subject_and_the_label():
    frame = VOICES.assign(path=list(map("{}/S{}/{}.wav".format, CLINIC["Status"], PEOPLE, TAKES)))
    for named in {}, {"target": "path"}, {"subject": "path"}:
        table = read_table(frame, subject_pattern=r"(S\d+)", label_pattern=r"(\w+)", **named)
        assert (table.groups.nunique(), table.classes) == (12, ("control", "PwP"))


@pytest.mark.parametrize(
    "footer",
    [
        "\n1.5,1.5,,\n0.2,0.2,,\n",
        "1.5,1.5,,Mean\n0.2,0.2,,SD\n",
        "1.5 ± 0.2,1.5 ± 0.2,,Mean ± SD\n0.03,0.2,,p-value\n",
    ],
)
def test_summaries_without_a_name_in_front_are_skipped(read, footer):
    content = CLINIC.assign(id=[f"S{person}" for person in PEOPLE]).to_csv(index=False)
    np.testing.assert_array_equal(read(content + footer).X, VOICES)


def test_a_cohort_may_have_one_class():
    frame = CLINIC.assign(id=PEOPLE, score=PEOPLE / 4)
    patients = frame.assign(Status=frame["Status"].where(TAKES == 1)).iloc[18:, ::-1]
    new, y = read_cohort(patients, read_table(frame, drop="score"))
    np.testing.assert_array_equal(new.X, VOICES[18:])
    assert (y.tolist(), new.groups.nunique()) == (["PwP"] * 18, 6)
    _, y = read_cohort(patients, read_table(frame, target="score"))
    assert y.tolist() == patients["score"].tolist()


def test_a_merged_subject_alone_is_filled(read):
    book = openpyxl.Workbook()
    for row in [["id", "f0", "cpp", "Status"], *np.c_[PEOPLE, CLINIC].tolist()]:
        book.active.append(row)
    for top in range(2, 38, 3):
        book.active.merge_cells(f"A{top}:A{top + 2}")
    book.save(buffer := io.BytesIO())
    assert read(buffer.getvalue()).groups.tolist() == PEOPLE.tolist()


@pytest.mark.parametrize("gap", ["NA", ""])
@pytest.mark.parametrize("header", ["id,a,b,status\n", "who,a,b,what\n", ""])
def test_first_and_last_rows_without_numbers_are_kept(read, gap, header):
    rows = "S2,1.5,2,HC\nS3,2.5,4,PD\nS4,3.5,1,HC\n"
    table = read(f"{header}S1,{gap},{gap},PD\n{rows}S5,{gap},{gap},PD\n", target=3, subject=0)
    assert (table.groups.tolist(), table.y.sum()) == (["S1", "S2", "S3", "S4", "S5"], 3)


def test_a_row_with_only_its_label_is_kept(read):
    assert read("a,b,status\n,,PD\n1.5,2,HC\n2.5,4,PD\n,,HC\n").y.tolist() == [1, 0, 1, 0]


def test_max_can_be_a_person(read):
    assert len(read(with_column("id", ["Al", "Bo", "Cy", "Di", "SD", "Max"])).X) == 6


@pytest.mark.parametrize("name", ["F₀", "ΔMFCC1", "é1", "µ±σ", "音高"])  # noqa: RUF001
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ",\t")
def test_unicode_names_are_exact(read, name, encoding, separator):
    content = f"id,{name},class\n0,0.5,0\n0,1.5,0\n1,2.5,1\n1,3.5,1".replace(",", separator)
    assert read(content.encode(encoding)).X.columns.tolist() == [name]


def test_other_encodings_are_named(read):
    content = CLEAN.replace("pitch", "высота").encode("cp1251")
    assert read(content, encoding="cp1251").X.columns[0] == "высота"
    with pytest.raises(TableError, match="'utf-8' fails"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("library", [pd.DataFrame, polars.from_pandas, pa.table])
def test_data_frames(library):
    table = read_table(library(FRAME.assign(Sex=["M", "m", "F", None, "M", "M"])), drop="energy")
    np.testing.assert_array_equal(table.X, np.delete(VALUES, 2, axis=1))
    assert (table.y.tolist(), table.groups.tolist()) == (LABELS, [7, 7, 8, 8, 9, 9])
    assert table.column("sex").fillna("?").tolist() == list("MMF?MM")
    assert table.unused["energy"].tolist() == VALUES[:, 2].tolist()


def test_spss_declares_missing_values_and_classes(read):
    frame = FRAME.assign(**{"class": np.subtract(2, LABELS)}).replace(122.4, -7)
    labels = {"class": {1: "Parkinson", 2: "Control"}, "pitch": {-7: "refused"}}
    options = {"missing_ranges": {"pitch": [-7]}, "variable_value_labels": labels}
    table = read(statistical(frame, "sav", **options))
    assert (table.y.tolist(), table.positive) == (LABELS, "Parkinson")
    np.testing.assert_array_equal(table.X, np.where(VALUES == 122.4, np.nan, VALUES))


def test_the_task_follows_the_target(read):
    scores = [1.5, 2, 30.25, 4, 5, 6]
    for content in (plain := with_column("class", scores)), plain.translate({44: ";", 46: ","}):
        table = read(content)
        assert (table.task, table.y.tolist(), table.classes) == ("regression", scores, ())
    assert read(CLEAN, task="regression").y.dtype == float
    stages = with_column("class", [1.5, 1.5, 2, 2, 2.5, 2.5])
    assert len(read(stages, task="classification").classes) == 3
    rounded = VOICES.assign(score=np.arange(36) * 2)
    with pytest.raises(TableError, match='task="regression"'):
        read_table(rounded, target="score")
    assert read_table(rounded, target="score", task="regression").y.max() == 70
    with pytest.raises(TableError, match="needs numbers"):
        read_table(CLINIC, task="regression")


def test_each_updrs_column_gives_the_other_away(data_folder):
    for target, other in ("motor", "total"), ("total", "motor"):
        table = read_table(data_folder / "telemonitoring.csv", target=f"{target}_UPDRS")
        serious = [f for f in pdfast.audit(table.X, table.y, table.groups).findings if f.serious]
        assert (table.groups.nunique(), [f.items for f in serious]) == (42, [(f"{other}_UPDRS",)])


def test_infinity_can_be_declared_missing(tmp_path):
    frame = CLINIC.assign(cpp=CLINIC["cpp"].mask(CLINIC.index == 3, -np.inf))
    frame.to_csv(tmp_path / "voices.csv", index=False)
    for source in (frame, tmp_path / "voices.csv"):
        with pytest.raises(TableError, match="name them in missing="):
            read_table(source)
        assert read_table(source, missing=["-inf"]).X["cpp"].isna().sum() == 1
