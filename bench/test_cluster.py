"""Dask beside threads, and a simulation of clusters larger than this machine."""

import concurrent.futures
import heapq
import time
from functools import partial
from types import SimpleNamespace

import pytest

import pdfast
from pdfast.execution import Executor, cluster, open_executor, work_queue
from pdfast.search import run
from tests.execution.helpers import Cluster


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as running:
        client = running.scale(2).client
        for _ in range(3):  # workers import pdfast
            pdfast.exhaustive_select([[0, 1], [1, 0]], [0, 1], client=client)
        yield client


@pytest.mark.parametrize(
    "options",
    [{"max_features": 5}, {"max_features": 3, "criterion": "logistic", "screen": 400}],
    ids=["ldefs_size_5", "logistic_triples"],
)
def test_two_workers(race, istanbul, client, options):
    search = partial(pdfast.exhaustive_select, istanbul.X, istanbul.y, **options)
    rankings = []
    peers = {"two threads": lambda: rankings.append(search(n_jobs=2).ranking)}
    ours = partial(search, client=client)
    result = race(ours, peers, floor=1 / 1.2, goal=1 / 1.05, rounds=1, memory=False)
    assert result.ranking.equals(rankings[0])


@pytest.fixture(scope="module")
def dask_costs(client):
    """Measure the seconds per task with the driver saturated, and one task's round trip."""
    with open_executor(0, n_jobs=None, client=client) as executor:
        start = time.perf_counter()
        for _ in range(100):
            executor.wait([executor.submit(max, 1)], 10)
        round_trip = (time.perf_counter() - start) / 100
        executor.slots = lambda: 128
        start = time.perf_counter()
        assert sum(executor.map(max, [1] * 2000)) == 2000
        return SimpleNamespace(per_task=(time.perf_counter() - start) / 2000, round_trip=round_trip)


class SimulatedCluster(Executor):
    """Really runs each task, with the cut-off known when it was sent, on an imagined timeline.

    The driver's own work counts in full, and each task also occupies it for `per_task`. A task
    goes to the worker with the fewest unfinished ones, as on Dask. `stretch` stands for a search
    that many times as long, by multiplying the time of every task.
    """

    shares_memory = False
    task_cost = cluster.ClusterExecutor.task_cost
    longest_task = cluster.ClusterExecutor.longest_task

    def __init__(self, n_cores, costs, stretch):
        self.costs, self.stretch = costs, stretch
        self.free_at, self.load = [0.0] * n_cores, [0] * n_cores
        self.arrivals = []
        self.offset = -time.perf_counter()
        self.n_tasks = 0

    def open(self, shared, **_):
        self.shared = shared
        return self

    def now(self):
        return time.perf_counter() + self.offset

    def slots(self):
        return cluster.TASKS_PER_WORKER * len(self.load)

    def submit(self, function, piece, allowance, *arguments):
        sent = self.now() + self.costs.per_task
        start = time.perf_counter()
        task = concurrent.futures.Future()
        task.set_result(function(self.shared, piece, allowance / self.stretch, *arguments))
        seconds = time.perf_counter() - start
        self.offset += self.costs.per_task - seconds
        core = self.load.index(min(self.load))
        self.load[core] += 1
        begins = max(self.free_at[core], sent + self.costs.round_trip / 2)
        self.free_at[core] = begins + seconds * self.stretch
        self.n_tasks += 1
        arrival = self.free_at[core] + self.costs.round_trip / 2
        heapq.heappush(self.arrivals, (arrival, self.n_tasks, core, task))
        return task

    def wait(self, tasks, timeout):
        self.offset += max(0, self.arrivals[0][0] - self.now())
        finished = []
        while self.arrivals and self.arrivals[0][0] <= self.now():
            *_, core, task = heapq.heappop(self.arrivals)
            self.load[core] -= 1
            finished.append(task)
        return finished


@pytest.mark.parametrize(("size", "stretch"), [(4, 1), (4, 40), (5, 1)])
def test_simulated_clusters(benchmark, istanbul, dask_costs, monkeypatch, capsys, size, stretch):
    search = partial(pdfast.exhaustive_select, istanbul.X, istanbul.y, max_features=size, n_jobs=1)
    alone = benchmark.pedantic(search, rounds=1)
    lines = [f"size {size} x {stretch}: {stretch * alone.seconds:.1f} s on one core; {dask_costs}"]
    for n_cores in (16, 64, 256):
        simulated = SimulatedCluster(n_cores, dask_costs, stretch)
        clock = SimpleNamespace(monotonic=simulated.now, perf_counter=time.perf_counter)
        monkeypatch.setattr(work_queue, "time", clock)
        monkeypatch.setattr(run, "open_executor", simulated.open)
        assert search().ranking.equals(alone.ranking)
        seconds = simulated.now()
        efficiency = benchmark.extra_info[n_cores] = stretch * alone.seconds / (n_cores * seconds)
        lines.append(
            f"{n_cores} cores: {seconds:.2f} s, {efficiency:.0%}, {simulated.n_tasks} tasks"
        )
    with capsys.disabled():
        print("", *lines, sep="\n")
