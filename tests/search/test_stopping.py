"""Progress and the three ways to stop, on searches that would otherwise run for years."""

import signal
import threading
from functools import partial

import pytest

import pdfast
from tests.search.helpers import noise, planted

ENDLESS = {
    "bounded": partial(pdfast.exhaustive_select, min_features=7, max_features=7),
    "enumerated": partial(pdfast.exhaustive_select, max_features=7, criterion="naive_bayes"),
    "beam": partial(pdfast.beam_select, max_features=500, width=500),
    "genetic": partial(pdfast.genetic_select, max_features=9, generations=10**9, patience=None),
}


@pytest.fixture(params=[(name, n_jobs) for name in ENDLESS for n_jobs in (1, 2)], ids=str)
def endless(request):
    name, n_jobs = request.param
    return partial(ENDLESS[name], *noise(200, 500), n_jobs=n_jobs, time_limit=120)


def assert_kept_the_best(result, cause):
    assert result.indices
    assert not result.exact
    assert f"{cause} stopped the search early" in str(result)
    assert not [t for t in threading.enumerate() if t.name.startswith("pdfast")]


def test_time_limit(endless):
    result = endless(time_limit=0.3)
    assert result.stopped == "the time limit"
    assert not result.exact


def test_callback(endless):
    seen = []
    result = endless(callback=lambda so_far: seen.append(so_far) or len(seen) == 2)
    assert_kept_the_best(result, "the callback")
    assert seen[0].score <= seen[1].score == result.score
    assert seen[0].n_subsets <= seen[1].n_subsets
    assert not seen[0].exact


def test_ctrl_c(endless, request):
    # A process started in the background inherits an order to ignore the signal.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt) as caught:
        endless(callback=lambda _: timer.ident is None and timer.start())
    assert_kept_the_best(caught.value.result, "Ctrl-C")


def test_an_error_keeps_the_best_too():
    with pytest.raises(ZeroDivisionError) as caught:
        pdfast.exhaustive_select(*planted(), callback=lambda _: 1 / 0)
    assert_kept_the_best(caught.value.result, "an error")


@pytest.mark.parametrize(
    "select",
    [
        pdfast.exhaustive_select,
        pdfast.beam_select,
        partial(pdfast.genetic_select, criterion="ldefs"),
    ],
)
def test_progress_bar(select, capsys):
    result = select(*planted(), progress=True)
    captured = capsys.readouterr()
    assert captured.out == ""
    for part in ("100.0%", "left", f"best {result.score:.4f}"):
        assert part in captured.err
    select(*planted())
    assert capsys.readouterr().err == ""
