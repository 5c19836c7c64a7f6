"""From options to a trained model, and to the new recordings that it is asked about."""

from argparse import Namespace
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pdfast._base.advice import option
from pdfast._base.display import Block, Displayed
from pdfast._base.labels import is_guess
from pdfast.cli.flags.common import given
from pdfast.cli.models import check_subjects, make_model, model_name, rules_section
from pdfast.cli.output import Output, Section
from pdfast.cli.reading import read
from pdfast.datasets import Recordings, Table, extract_features
from pdfast.datasets.messages import listing
from pdfast.datasets.recordings import AUDIO, SETTINGS
from pdfast.datasets.subjects import SubjectRule
from pdfast.trained import TrainedModel, train
from pdfast.trained.archive import is_archive

_TRAINING_OPTIONS = (
    *("model", "search", "criterion", "max_features", "sensitivity", "specificity"),
    *("drop", "task"),
)
_FEATURES_SHOWN = 10


def train_on(options: Namespace, table: Table) -> TrainedModel:
    """Train the model that the options name, in the file's own labels."""
    aim = given(options, "sensitivity", "specificity")
    if aim:
        check_subjects(options, table)
    model = train(
        make_model(options, table),
        table.X,
        table.y,
        groups=table.groups,
        independent_rows=options.independent_rows,
        task=table.task,
        **aim,
    )
    reading = {
        "missing": table.missing,
        "subject_rule": asdict(table.subject_rule),
        **{name: found[0] for name in SETTINGS if len(found := _setting(table, name)) == 1},
    }
    name, classes = model_name(options, table), list(table.classes)
    return TrainedModel(replace(model._fitted, name=name, classes=classes, reading=reading))


def learn(options: Namespace, output: Output) -> TrainedModel:
    """Read the training table, train on it, and describe the model."""
    table = read(options, output)
    if table.positive is not None and options.positive is None and is_guess(table.classes):
        raise ValueError(f"Say which of {listing(table.classes)} the risk is of, with --positive.")
    model = train_on(options, table)
    output.sections += model_sections(model)
    if table.simulated:
        output.sections[-1].notes.append("This model was trained on simulated data.")
    return model


def obtain(options: Namespace, output: Output) -> TrainedModel:
    """Return the saved model, or one trained on the table that stands in its place."""
    if is_archive(options.new):
        raise ValueError(f"{options.new} is a model. It comes first, and the new table second.")
    Path(options.new).expanduser().stat()  # Training may take long, so a slip must show now.
    if not is_archive(options.file):
        return learn(options, output)
    for name in given(options, *_TRAINING_OPTIONS):
        raise ValueError(f"{option(name)} is for training, and {options.file} is trained already.")
    model = TrainedModel.load(options.file)
    output.sections += model_sections(model)
    return model


def model_sections(model: TrainedModel) -> list[Section]:
    """Describe a model, with its rules or the features that weigh most if it has them."""
    content, last = Description(model), model.estimator[-1] if model.estimator else None
    leading = f"It uses {listing(model.features, 3)}."
    if (weights := getattr(last, "feature_importances_", None)) is not None:
        shares = pd.Series(weights, model.estimator[:-1].get_feature_names_out())
        content = Description(model, shares.nlargest(_FEATURES_SHOWN))
        leading = f"It leans most on {listing(shares.nlargest(3).index)}."
    sections = [Section("model", content, summary=[content._blocks()[0][0], leading])]
    return [*sections, rules_section(model.estimator)] if hasattr(last, "rules") else sections


@dataclass(frozen=True, repr=False)
class Description(Displayed):
    """A trained model, and the features that weigh most in it."""

    model: TrainedModel
    weights: pd.Series | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the description, ready for JSON."""
        weights = {} if self.weights is None else {"weights": self.weights.to_dict()}
        return self.model.to_dict() | weights

    def _blocks(self) -> list[Block]:
        if self.weights is None:
            return self.model._blocks()
        return [
            *self.model._blocks(),
            "These have the largest shares of the weight in its linear model and its trees. Others "
            "that resemble them may serve as well: pdfast select says which the data establish.",
            self.weights.map("{:.1%}".format).to_frame("share"),
        ]


def new_option(options: Namespace, name: str) -> Any:
    """Return --new-NAME, or --NAME where no training table is there to claim it."""
    own = getattr(options, f"new_{name}", None)
    return getattr(options, name) if own is None and is_archive(options.file) else own


def read_new(
    options: Namespace, output: Output, model: TrainedModel, reader: Any, **more: Any
) -> Any:
    """Call `read_recordings` or `read_cohort` on NEW, reading it as the training table was read."""
    fitted, source = model._fitted, options.new
    rule = fitted.reading.get("subject_rule", {"columns": (), "pattern": None, "cuts": ()})
    cuts = tuple({int(parts): cut for parts, cut in each.items()} for each in rule["cuts"])
    like = Table(
        X=pd.DataFrame(columns=model.features),
        y=pd.Series(name=fitted.target),
        classes=tuple(model.classes),
        groups=None,
        rows=pd.Index([]),
        source=Path(options.file).name,
        notes=(),
        subject_rule=SubjectRule(tuple(rule["columns"]), rule["pattern"], cuts),
        # A code that nobody declared stays a value, for which the answer is withheld.
        missing=tuple(fitted.reading.get("missing") or ()),
    )
    keywords = given(options, "decimal", "encoding", "missing")
    keywords |= {name: new_option(options, name) for name in ("subject", "sheet")} | more
    if is_archive(options.file):
        keywords |= given(options, "subject_pattern")
    path = Path(source).expanduser()
    settings = given(Namespace(**fitted.reading), *SETTINGS) | given(options, *SETTINGS)
    if recorded := path.is_dir() or path.suffix.lower() in AUDIO:
        if "sample_rate" not in settings:
            raise ValueError(
                f"Recordings need a model trained on a table from pdfast extract. If {like.source} "
                "is one, give that table's rate with --sample-rate."
            )
        patterns = {k: keywords.pop(k, None) for k in ("subject_pattern", "label_pattern")}
        source = extract_features(path, progress=options.progress, **patterns, **settings)
    result = reader(source, like, **keywords)
    new, *labels = result if isinstance(result, tuple) else [result]
    for name, hertz in settings.items():
        if others := set(_setting(new, name)) - {float(f"{hertz:g}")}:
            raise ValueError(
                f"{new.source} was measured with a {name.replace('_', ' ')} of {min(others)} Hz, "
                f"unlike the training table. Extract it again with {option(name)} {hertz:g}."
            )
    if recorded:
        skipped = (f"Skipped {name}: {fault}." for name, fault in source.attrs["skipped"].items())
        new = replace(new, source=path.name, rows=pd.Index(source["file"]), notes=(*skipped,))
    output.title = new.source
    output.sections.append(Section("new", new))
    return new, *labels


def _setting(table: Recordings, name: str) -> list[float]:
    """Return the values, in Hz, that `pdfast extract` noted of one of its settings in a table."""
    cells = pd.Series(table.unused.get(name, []), dtype=str)
    return pd.to_numeric(cells.str.extract(r"^(\d+\.?\d*) Hz$")[0].dropna()).unique().tolist()
