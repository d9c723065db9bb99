"""A plan as a table of steps, and the wording of steps that letters and plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from agency._util.checks import checked_table
from agency._util.keys import first_of_each, row_keys
from agency._util.wording import change_in_words, counted, times
from agency.advice.plans import as_plan
from agency.advice.replay import replay
from agency.engine.queries import Queries
from agency.mdp import MDP, Step, check_mdp


def steps(
    mdp: MDP, person: pd.DataFrame, plan: Sequence[Step], *, gather: bool = False
) -> pd.DataFrame:
    """One person's plan step by step, if every try succeeds. `person` is a table of one row.

    Columns: `action`; `changes`, in what the model sees; the `chance` that this try succeeds;
    the `cost` so far; and the `score` after it. Step 0 is the start. Where actions have amounts,
    there is an `amount` and a `unit` too. `gather` puts the steps in the order of `describe`.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.steps(toys.line(), toys.LINE_START, ["left", "left"])["changes"].tolist()
    ['', 'x: 0 → -1', 'x: -1 → -2']
    """
    if len(checked_table(person)) != 1:
        raise ValueError(f"steps takes one person, as in people.loc[[label]], not {len(person)}.")
    check_mdp(mdp)
    [plan] = gathered(mdp, person, [as_plan(plan)]) if gather else [as_plan(plan)]
    graph, path, chances = replay(mdp, person, [plan])
    changes = (
        changes_in_words(mdp, graph.observe(path[0, :-1]), graph.observe(path[0, 1:]))
        if plan
        else []
    )
    names = [mdp.split(step)[0] for step in plan]
    table = {
        "action": ["start", *names],
        "changes": ["", *("; ".join("{}: {} → {}".format(*c) for c in own) for own in changes)],
        "chance": chances[0],
        "cost": np.cumsum([0, *(mdp.costs.get(name, 1) * n for name, n in map(mdp.split, plan))]),
        "score": Queries(graph).of_last_states(path[0]),
    }
    if mdp.amounts:
        amounts = [None if isinstance(step, str) else step[1] for step in plan]
        table["amount"] = pd.array([None, *amounts], "Int64")
        table["unit"] = ["", *(unit_of(mdp, name) for name in names)]
    return pd.DataFrame(table).rename_axis("step")


def unit_of(mdp: MDP, name: str) -> str:
    return mdp.terms[name].unit if name in mdp.amounts else ""


def phrase(name: str, repeats: int, amount: Any = None, unit: str = "") -> str:
    """Such as "wait 7 months" or "save twice". A bare number would read as money."""
    if pd.isna(amount):
        return name + times(repeats)
    return f"{name}{' by' if ' ' in name else ''} {counted(amount, unit or 'units')}"


def gathered(mdp: MDP, people: pd.DataFrame, plans: list[list[Step]]) -> list[list[Step]]:
    """The steps in the order of the actions or, failing that, with like steps together.

    A new order must be allowed, and end in the same state at the same odds. No step moves past a
    try that may fail, since what follows depends on how it went.
    """
    graph, path, chances = replay(mdp, people, plans)
    stages = 2 * (chances[:, 1:] < 1).cumsum(axis=1) - (chances[:, 1:] < 1)
    best = plans
    for is_as_listed in (False, True):
        tidy = []
        for plan, stage in zip(plans, stages, strict=True):
            actions = stage[: len(plan)] * len(mdp.actions)
            actions += np.array([mdp.actions.index(mdp.split(step)[0]) for step in plan], int)
            ranks = actions if is_as_listed else first_of_each(actions)[0]
            tidy.append([plan[place] for place in np.argsort(ranks, kind="stable")])
        other, other_path, other_chances = replay(mdp, people, tidy, strict=False)
        ends = graph.states[path[:, -1]], other.states[other_path[:, -1]]
        same = np.isclose(*ends, 0, 0, equal_nan=True).all(axis=1) & (other_path[:, -1] >= 0)
        same &= (chances == other_chances).all(axis=1)
        best = [new if alike else old for old, new, alike in zip(best, tidy, same, strict=True)]
    return best


def changes_in_words(
    mdp: MDP, before: pd.DataFrame, after: pd.DataFrame, in_prose: bool = False
) -> list[list[tuple[Any, str, str]]]:
    """For each row, the columns that differ, with their old and new values as text."""
    changes: list[list[tuple[Any, str, str]]] = [[] for _ in range(len(before))]
    layout = mdp.layout_of("observe", "transition")
    for name in before:
        differs = np.flatnonzero(row_keys(before[[name]]) != row_keys(after[[name]]))
        olds, news = before[name].array.take(differs), after[name].array.take(differs)
        for row, old, new in zip(differs, olds, news, strict=True):
            is_derived = layout is not None and name not in layout.changed
            changes[row].append((name, *change_in_words(old, new, in_prose, is_derived)))
    return changes
