"""How our time grows with the actions, the budget and the columns, as ratios of times."""

import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from measure import save

import agency as ag

PERSON = pd.DataFrame({"x": [0]})
REPEATS = 5  # the quickest is kept, since other work can only slow a call


def ladder(actions: int) -> ag.MDP:
    steps = [ag.Action(f"add {size}", add={"x": size}) for size in range(1, actions + 1)]
    return ag.from_table(PERSON, lambda rows: rows["x"], actions=steps)


def quickest(call: Callable[[], Any]) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=REPEATS))


def timed(call: Callable[[], Any], baseline: Callable[[], Any]) -> dict[str, float]:
    seconds = quickest(call)
    base = quickest(baseline)
    return {"seconds": seconds, "baseline seconds": base, "ratio": seconds / base}


def incentives_against_advise(actions: int) -> dict[str, Any]:
    problem = ladder(actions), PERSON, 2
    times = timed(partial(ag.incentives, *problem), partial(ag.advise, *problem))
    return {"call": "incentives", "actions": actions, "budget": 2, "baseline": "advise"} | times


def plan_in_against_a_tenth_of_the_budget(budget: int) -> dict[str, Any]:
    mdp = ladder(1)
    advise = partial(ag.advise, mdp, PERSON, policy=ag.PlanIn(mdp))
    times = timed(partial(advise, budget), partial(advise, budget // 10))
    baseline = "a tenth of the budget"
    return {"call": "PlanIn", "actions": 1, "budget": budget, "baseline": baseline} | times


def wide_against_narrow() -> dict[str, Any]:
    """The model reads one column, so nearly all of the time is ours."""

    def advise(untouched: int) -> Callable[[], Any]:
        people = pd.DataFrame(np.random.default_rng(0).random((100, 4 + untouched)))
        steps = [ag.Action(f"raise {column}", add={column: 1}) for column in range(4)]
        return partial(
            ag.advise, ag.from_table(people, lambda rows: rows[0], actions=steps), people, 8
        )

    about = {"call": "advise, 1,000 columns", "actions": 4, "budget": 8, "baseline": "10 columns"}
    return about | timed(advise(1000), advise(10))


if __name__ == "__main__":
    rows = [incentives_against_advise(actions) for actions in (20, 80, 200)]
    rows += [plan_in_against_a_tenth_of_the_budget(budget) for budget in (100, 500)]
    save("scaling", [*rows, wide_against_narrow()])
