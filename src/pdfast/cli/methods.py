"""From options to the library's searches, models and clusters."""

import logging
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import pdfast
from pdfast import criteria
from pdfast.cli.parser import CROSS_VALIDATED
from pdfast.datasets import Table
from pdfast.datasets.names import locate

CONNECT_SECONDS = 10

# Each option, with the searches or criteria that take it.
SEARCH_OPTIONS = {
    "width": ("beam",),
    **dict.fromkeys(["population", "generations", "patience"], ("genetic",)),
}
CRITERION_OPTIONS = {
    "threshold": ("ldefs",),
    "gamma": ("ebic",),
    **dict.fromkeys(["cv", "scoring", "size_weight"], CROSS_VALIDATED),
}


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options that were typed, so that the library's defaults stand."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def search_keywords(options: Namespace, search: str) -> dict[str, Any]:
    """Return the keywords that a search function and its selector share."""
    name = options.criterion or ("logistic" if search == "genetic" else "ldefs")
    settings = _owned(options, CRITERION_OPTIONS, "--criterion", name)
    if name in CROSS_VALIDATED:
        criterion = criteria.CrossValidated(name, **settings)
    else:
        criterion = getattr(criteria, name.upper())(**settings)
    return {
        "criterion": criterion,
        **given(options, "min_features", "max_features", "top", "per_size", "screen"),
        **given(options, "time_limit", "checkpoint"),
        **_owned(options, SEARCH_OPTIONS, "--search", search),
        **({"random_state": options.seed} if search == "genetic" else {}),
    }


def column_keywords(options: Namespace, table: Table) -> dict[str, Any]:
    """Return the fixed and the grouped features, as positions."""

    def positions(names: list[str], purpose: str) -> list[int]:
        return [locate(name, list(table.X.columns), purpose) for name in names]

    return {
        "fixed_features": options.fixed and positions(options.fixed, "fixed"),
        "feature_groups": options.together and [positions(n, "together") for n in options.together],
    }


def _owned(
    options: Namespace, owners: Mapping[str, tuple[str, ...]], flag: str, chosen: str
) -> dict[str, Any]:
    typed = given(options, *owners)
    for name in typed:
        if chosen not in owners[name]:
            raise ValueError(
                f"--{name.replace('_', '-')} needs {flag} {' or '.join(owners[name])}."
            )
    return typed


def model_name(options: Namespace) -> str:
    """Return which of the parser's models was asked for."""
    searches = bool(options.search or options.criterion)
    if options.model == "detector" and searches:
        raise ValueError("The detector has its own search. Drop --search and --criterion.")
    return options.model or ("logistic" if searches else "detector")


def make_model(options: Namespace) -> Any:
    """Return an unfitted pipeline that fills empty cells, selects features and classifies."""
    name = model_name(options)
    if name == "detector":
        return pdfast.make_detector(
            *given(options, "max_features").values(), random_state=options.seed
        )

    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    search = options.search or "beam"
    selector = getattr(pdfast, f"{search.title()}Selector")(**search_keywords(options, search))
    normalizer = pdfast.ZScoreNormalizer()
    classifier = {
        "logistic": [normalizer, LogisticRegression(max_iter=1000)],
        "svm": [normalizer, CalibratedClassifierCV(SVC())],
        "knn": [normalizer, pdfast.KNNClassifier()],
        # Unscaled, so that its rules are in the table's units.
        "mfnn": [pdfast.MFNNClassifier(random_state=options.seed)],
    }[name]
    front = [SimpleImputer(keep_empty_features=True), selector]
    return make_pipeline(*(step.set_output(transform="pandas") for step in front), *classifier)


@contextmanager
def workers(options: Namespace) -> Iterator[dict[str, Any]]:
    """Yield the keywords that say where to run, with a Dask client if one was asked for."""
    keywords = {"n_jobs": options.jobs, "progress": options.progress}
    with ExitStack() as stack:
        if address := options.scheduler or options.workers:
            from distributed import Client, LocalCluster

            if options.workers:
                address = stack.enter_context(
                    LocalCluster(
                        n_workers=options.workers,
                        threads_per_worker=1,
                        host="127.0.0.1",
                        # Without a dashboard, each process still serves a status page.
                        dashboard_address=None,
                        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                        silence_logs=logging.CRITICAL,
                    )
                )
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            keywords["client"] = stack.enter_context(client)
        yield keywords
