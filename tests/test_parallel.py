import functools
import io
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client

import agency as ag
from agency._engine import groups

PEOPLE = pd.DataFrame(np.random.default_rng(0).integers(0, 40, (1100, 2)), columns=["a", "b"])
ACTIONS = [ag.Action("a", add={"a": 1}), ag.Action("b", add={"b": 1}, chance=0.5)]
MDP = ag.from_table(PEOPLE, lambda rows: rows["a"] * rows["b"] % 7, actions=ACTIONS)
POLICIES = {"exact": ag.Exact(), "MCTS": ag.MCTS(queries=6), "random": ag.Random()}


@functools.cache
def in_one_process():
    return ag.compare(MDP, PEOPLE, POLICIES, [3])


def test_processes_give_identical_results():
    pd.testing.assert_frame_equal(
        ag.compare(MDP, PEOPLE, POLICIES, [3], n_jobs=2), in_one_process(), check_exact=True
    )


def test_a_dask_cluster_gives_identical_results():
    cluster = Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, joblib.parallel_config(backend="dask"):
        results = ag.compare(MDP, PEOPLE, POLICIES, [3], n_jobs=-1)
        assert sum(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())
    pd.testing.assert_frame_equal(results, in_one_process(), check_exact=True)


def test_a_query_limit_refuses_processes():
    mdp = ag.from_table(PEOPLE, ag.BlackBox(MDP.decision, max_queries=9), actions=ACTIONS)
    with pytest.raises(ValueError, match="n_jobs=1"):
        ag.advise(mdp, PEOPLE, 1, n_jobs=2)


@pytest.mark.parametrize(
    ("terminal", "setting", "shown"), [(True, "", True), (True, "0", False), (False, "", False)]
)
def test_progress_shows_only_where_someone_watches(monkeypatch, terminal, setting, shown):
    class Screen(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(groups, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("AGENCY_PROGRESS", setting)
    ag.advise(MDP, PEOPLE.head(5), 1)
    assert ("0/5" in screen.getvalue()) == shown


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_box_with_no_file_warns_that_processes_lose_its_answers(tmp_path):
    def ways(model):
        mdp = ag.from_table(PEOPLE, model, actions=ACTIONS)
        return ag.alternatives(mdp, PEOPLE.head(2), 1, reach=3, n_jobs=2)

    ways(MDP.decision)
    ways(ag.BlackBox(MDP.decision, cache=tmp_path / "cache", name="m"))
    with pytest.warns(UserWarning, match="Give it a cache file"):
        ways(ag.BlackBox(MDP.decision))
