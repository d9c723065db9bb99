"""The CPU time of each public call, as a multiple of the model's own time.

docs/benchmarks.md gives the method. Seed 0 is reported, and the library was profiled on seed 1.
"""

import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from measure import save
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

import agency as ag
from agency import plots

CROWD = 10_000
COLUMNS = [f"x{number}" for number in range(12)]
THRESHOLD = 0.5
MOST_RUNS = 5
ENOUGH_SECONDS = 0.15  # a call is run again until its runs have taken this long
LIME_PEOPLE = 5  # LIME fits an explanation for each person and step, so it shares no work
PLAIN_TEMPLATE = "raise {column} by {{amount}} steps"
VALUES_TEMPLATE = "raise {column} from {{before[{column}]}} to {{after[{column}]:.1f}}"

Call = Callable[[], object]


class Setting(NamedTuple):
    """The size of a problem, and how many people stand in for the crowd where it is too slow."""

    actions: int
    budget: int
    local_people: int  # for a policy that looks at one action at a time
    search_people: int  # for a call that looks for the best plan


SETTINGS = [
    Setting(actions=3, budget=3, local_people=CROWD, search_people=CROWD),
    Setting(actions=3, budget=20, local_people=2000, search_people=200),
    Setting(actions=12, budget=3, local_people=CROWD, search_people=1000),
    Setting(actions=12, budget=20, local_people=500, search_people=10),
]


class TimedTrees(HistGradientBoostingClassifier):
    """Boosted trees that add up the CPU time of their predictions."""

    seconds = 0.0

    def predict_proba(self, rows: pd.DataFrame) -> Any:
        return self._timed(super().predict_proba, rows)

    def predict(self, rows: pd.DataFrame) -> Any:
        return self._timed(super().predict, rows)

    def _timed(self, method: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> Any:
        started = time.process_time()
        answers = method(rows)
        self.seconds += time.process_time() - started
        return answers


class Timing(NamedTuple):
    seconds: float
    model_seconds: float


def model_and_denied(seed: int) -> tuple[TimedTrees, pd.DataFrame]:
    """A fitted model, and a crowd of different people whom it denies and was not fitted on."""
    values, labels = make_classification(
        4 * CROWD, len(COLUMNS), n_informative=len(COLUMNS), n_redundant=0, random_state=seed
    )
    table = pd.DataFrame(values.round(2), columns=COLUMNS)
    table["region"] = pd.Categorical(np.random.default_rng(seed).choice([*"NESW"], len(table)))
    model = TimedTrees(random_state=seed).fit(table[:CROWD], labels[:CROWD])
    held_out = table[CROWD:]
    return model, held_out[model.predict(held_out) == 0].head(CROWD)


def mdp_of(model: Any, table: pd.DataFrame, count: int, template: str | None = None) -> ag.MDP:
    """Each action raises one column, up to a bound."""
    actions = [ag.Action(f"raise {column}", add={column: 0.5}) for column in COLUMNS[:count]]
    if template:
        actions = [
            replace(action, says=template.format(column=column))
            for action, column in zip(actions, COLUMNS, strict=False)
        ]
    bounds = dict.fromkeys(COLUMNS, (None, 10))
    return ag.from_table(table, model, target=1, actions=actions, bounds=bounds)


def searches(
    mdp: ag.MDP, people: pd.DataFrame, budget: int, folder: Path
) -> Iterator[tuple[str, Call]]:
    yield "advise", partial(ag.advise, mdp, people, budget)
    yield "advise, reach", partial(ag.advise, mdp, people, budget, reach=THRESHOLD)
    yield "incentives", partial(ag.incentives, mdp, people, budget)
    policies = {"greedy": ag.Greedy(), "default": None}
    yield "compare", partial(ag.compare, mdp, people, policies, [1, budget])
    yield "alternatives", partial(ag.alternatives, mdp, people, budget, reach=THRESHOLD)

    reports = []
    audit = partial(ag.audit, mdp, people, budget, by="region", reach=THRESHOLD, lime_people=0)
    yield "audit", lambda: reports.append(audit())
    yield "audit's save", lambda: reports[-1].save(folder / "audit.html")


def local_policies(mdp: ag.MDP, people: pd.DataFrame, budget: int) -> Iterator[tuple[str, Call]]:
    for policy in (ag.Greedy(), ag.Gradient(), ag.Curves()):
        name = f"advise, {type(policy).__name__}"
        yield name, partial(ag.advise, mdp, people, budget, policy=policy)


def calls_on_plans(
    model: TimedTrees, table: pd.DataFrame, people: pd.DataFrame, setting: Setting
) -> Iterator[tuple[str, Call]]:
    """Random plans are the hardest to replay, since they are long and few people share one."""
    mdp = mdp_of(model, table, setting.actions)
    results = ag.compare(mdp, people, {"random": ag.Random()}, [setting.budget], plans=True)
    plans = results["plan"].tolist()
    both = pd.concat([results, results.assign(policy="again")])
    yield "summarize", partial(ag.summarize, both, against="again")
    yield "apply", partial(ag.apply, mdp, people, plans)
    yield "assess", partial(ag.assess, mdp, people, plans, reach=THRESHOLD)
    yield "describe", partial(ag.describe, mdp, people, plans)
    for name, template in {"template": PLAIN_TEMPLATE, "values": VALUES_TEMPLATE}.items():
        worded = mdp_of(model, table, setting.actions, template)
        yield f"describe, {name}", partial(ag.describe, worded, people, plans)
    if len(people) == 1:
        yield "steps", partial(ag.steps, mdp, people, plans[0])
        yield "what_if", lambda: plots.what_if(mdp, people, setting.budget, ax=Figure().subplots())


def calls_without_budget(
    model: TimedTrees, mdp: ag.MDP, people: pd.DataFrame, folder: Path
) -> Iterator[tuple[str, Call]]:
    yield "from_table", partial(mdp_of, model, people, len(mdp.actions))
    yield "predicted_changes", partial(ag.Greedy().predicted_changes, mdp, people)
    cache = folder / "answers.cache"

    def warm() -> object:
        return ag.BlackBox(mdp.decision, cache=cache, name="trees")(people)

    def cold() -> object:
        cache.unlink(missing_ok=True)
        return warm()

    yield "BlackBox, cold cache", cold
    yield "BlackBox, warm cache", warm


def calls_of(
    model: TimedTrees, table: pd.DataFrame, setting: Setting, size: int, folder: Path
) -> Iterator[tuple[str, Call, pd.DataFrame]]:
    """Each call's name, the call, and its people, who are at most `size` of `table`."""
    mdp = mdp_of(model, table, setting.actions)
    people = table.head(size)
    searched = people.head(setting.search_people)
    local = people.head(setting.local_people)
    explained = people.head(LIME_PEOPLE)
    lime = partial(ag.advise, mdp, explained, setting.budget, policy=ag.Lime())
    groups = [
        (searched, searches(mdp, searched, setting.budget, folder)),
        (local, local_policies(mdp, local, setting.budget)),
        (explained, iter([("advise, Lime", lime)])),
        (people, calls_on_plans(model, table, people, setting)),
        (people, calls_without_budget(model, mdp, people, folder)),
    ]
    for group, calls in groups:
        for name, call in calls:
            yield name, call, group


def timed(call: Call, model: TimedTrees) -> Timing:
    """The quickest of a few runs. A slow call is run once."""
    runs: list[Timing] = []
    while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
        model.seconds = 0.0
        started = time.process_time()
        call()
        runs.append(Timing(time.process_time() - started, model.seconds))
    return min(runs)


def measured(seed: int, folder: Path) -> Iterator[dict[str, Any]]:
    model, table = model_and_denied(seed)
    for _, call, _ in calls_of(model, table, SETTINGS[0], 1, folder):
        call()  # so that no entry includes an import
    gc.freeze()  # or a quick call may be charged for a collection that visits every imported module
    for group, size in {"one person": 1, "crowd": CROWD}.items():
        for setting in SETTINGS:
            for name, call, people in calls_of(model, table, setting, size, folder):
                timing = timed(call, model)
                one_batch = timed(partial(model.predict_proba, people), model).seconds
                yield {
                    "call": name,
                    "group": group,
                    "actions": setting.actions,
                    "budget": setting.budget,
                    "people": len(people),
                    "seconds": timing.seconds,
                    "model seconds": timing.model_seconds,
                    "one batch seconds": one_batch,
                    "multiple": timing.seconds / max(timing.model_seconds, one_batch),
                }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        save("calls", list(measured(0, Path(temporary))))
