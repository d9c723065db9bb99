"""DiCE beside our planners: get refused German-credit applicants approved within four steps.

DiCE has no budget, so it is given each person's reachable ranges and asked for several
suggestions. A person is served if one of them, rounded up to whole steps, fits and is approved.
"""

import contextlib
import io
import math
import random
import signal
import time
from typing import Any

import dice_ml
import numpy as np
import pandas as pd
from measure import save
from problems import german_credit, german_model
from raiutils.exceptions import UserConfigValidationException

import agency as ag
from agency.studies import german

GERMAN_STEPS = {name: step for action in german.actions() for name, step in action.add.items()}
GERMAN_LEVELS = {name: level for action in german.actions() for name, level in action.set.items()}
BUDGET, PEOPLE, SUGGESTIONS, PATIENCE_SECONDS = 4, 20, 10, 5
MODEL, TRAIN, REFUSED = german_model(0)
MDP = german_credit(0).mdp
LOAN = ag.Action("amount", add={"amount": -1}, cost=-1 / GERMAN_STEPS["amount"], up_to=20_000)
ANY_LOAN = ag.from_table(
    TRAIN,
    MODEL,
    target="good",
    actions=[LOAN if action.name == LOAN.name else action for action in german.actions()],
    bounds=german.BOUNDS,
)
WORLDS = {"in steps": MDP, "any amount": ANY_LOAN}
LEVELS = {name: list(TRAIN[name].cat.categories) for name in TRAIN.select_dtypes("category")}


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(LEVELS, object))


def ranges(person: pd.Series) -> dict[str, list[Any]]:
    reachable = {name: list({person[name], level}) for name, level in GERMAN_LEVELS.items()}
    for name, step in GERMAN_STEPS.items():
        if name in LEVELS:
            reachable[name] = LEVELS[name][LEVELS[name].index(person[name]) :]
        else:
            reachable[name] = [
                max(person[name] + BUDGET * step, german.BOUNDS[name][0]),
                person[name],
            ]
    return reachable


def serves(mdp: ag.MDP, person: pd.DataFrame, suggestion: pd.Series) -> bool:
    today = person.iloc[0]
    plan = []
    for name, step in GERMAN_STEPS.items():
        if mdp is ANY_LOAN and name == "amount":
            less = math.ceil(today[name] - suggestion[name])
            plan += [(name, less)] if less else []
            continue
        position = LEVELS[name].index if name in LEVELS else float
        plan += [name] * math.ceil((position(suggestion[name]) - position(today[name])) / step)
    plan += [
        name for name, level in GERMAN_LEVELS.items() if suggestion[name] == level != today[name]
    ]
    with contextlib.suppress(ValueError):  # rounding up can pass a bound
        end = ag.steps(mdp, person, plan).iloc[-1]
        return round(end["cost"], 9) <= BUDGET and end["score"] > 0.5
    return False


def give_up(*_: Any) -> None:
    raise TimeoutError


def dice(method: str) -> list[dict[str, Any]]:
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - DiCE draws from the global generator
    table = as_text(TRAIN).assign(outcome=(TRAIN["outcome"] == "good").astype(int))
    data = dice_ml.Data(
        dataframe=table,
        continuous_features=list(REFUSED.select_dtypes("number")),
        outcome_name="outcome",
    )
    explainer = dice_ml.Dice(
        data, dice_ml.Model(model=Numbered(), backend="sklearn"), method=method
    )
    signal.signal(signal.SIGALRM, give_up)
    served, seconds = dict.fromkeys(WORLDS, 0), 0.0
    for i in range(PEOPLE):
        person, found = REFUSED.iloc[[i]], None
        allowed, started = ranges(person.iloc[0]), time.perf_counter()
        signal.alarm(PATIENCE_SECONDS)
        with (
            contextlib.suppress(UserConfigValidationException, TimeoutError),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            result = explainer.generate_counterfactuals(
                as_text(person),
                SUGGESTIONS,
                desired_class=1,
                permitted_range=allowed,
                features_to_vary=list(allowed),
            )
            found = result.cf_examples_list[0].final_cfs_df
        signal.alarm(0)
        seconds += time.perf_counter() - started
        for loan, mdp in WORLDS.items() if found is not None else []:
            served[loan] += any(serves(mdp, person, row) for _, row in found.iterrows())
    return [
        {
            "method": f"DiCE, {method}",
            "loan": loan,
            "served": n,
            "seconds a person": seconds / PEOPLE,
        }
        for loan, n in served.items()
    ]


class Numbered:
    """The Pipeline with labels 0 and 1, as DiCE needs."""

    classes_ = np.array([0, 1])
    predict_proba = MODEL.predict_proba

    def predict(self, rows: pd.DataFrame) -> Any:
        return self.predict_proba(rows).argmax(axis=1)


def ours(name: str, loan: str, policy: Any) -> dict[str, Any]:
    started = time.perf_counter()
    advice = ag.advise(WORLDS[loan], REFUSED.head(PEOPLE), BUDGET, reach=0.5, policy=policy)
    return {
        "method": name,
        "loan": loan,
        "served": advice["reached"].sum(),
        "seconds a person": (time.perf_counter() - started) / PEOPLE,
    }


if __name__ == "__main__":
    save(
        "dice",
        [
            ours("MCTS", "in steps", ag.MCTS(prove=False)),
            ours("exact", "in steps", ag.Exact()),
            ours("default", "any amount", None),
            *(row for method in ["random", "genetic", "kdtree"] for row in dice(method)),
        ],
    )
