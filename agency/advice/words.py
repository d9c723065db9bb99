"""A plan for people to read: as a table of steps, or as a sentence."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from agency._util.checks import checked_table
from agency._util.keys import Array, first_of_each, row_keys
from agency._util.wording import change_in_words, counted, odds_in_words, times
from agency.advice.plans import GivenPlans, as_plan, paired
from agency.advice.replay import replay
from agency.engine.queries import Queries
from agency.mdp import MDP, Step, Terms, check_mdp

_MOST_CHANGES = 2  # a sentence spells out a step's changes only if they are this few
_NO_WAY = "No plan would be enough, within the actions and limits that we considered."
_NONE_FOUND = "We found no plan that would be enough, though one may exist."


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
    [plan] = _gathered(mdp, person, [as_plan(plan)]) if gather else [as_plan(plan)]
    graph, path, chances = replay(mdp, person, [plan])
    changes = _changes(mdp, graph.observe(path[0, :-1]), graph.observe(path[0, 1:])) if plan else []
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


def describe(mdp: MDP, people: pd.DataFrame, plans: GivenPlans) -> pd.Series:
    """Each row's plan as a sentence that could go in a letter. It asks the model nothing.

    Where their order makes no difference, steps come in the order of the MDP's actions, and repeats
    are counted. `plans` may be the whole table from `advise`. With `reach`, that also tells who is
    already past, who provably has no way in, and for whom none was found.

    >>> import pandas as pd
    >>> import agency as ag
    >>> people = pd.DataFrame({"debt": [4000]})
    >>> pay = ag.Action("pay down", add={"debt": -1}, cost=0.002, up_to=20_000, unit="dollars")
    >>> mdp = ag.from_table(people, lambda rows: -rows["debt"], actions=[pay])
    >>> ag.describe(mdp, people, ag.advise(mdp, people, budget=5, reach=-2761)["plan"])[0]
    'Pay down by 1,240 dollars (debt from 4,000 to 2,760).'
    """
    check_mdp(mdp)
    table = paired(checked_table(people), plans)
    plans = _gathered(mdp, people, [as_plan(plan) for plan in table["plan"]])
    graph, path, chances = replay(mdp, people, plans)
    listed = [(who, *run) for who, plan in enumerate(plans) for run in _runs(plan)]
    runs = pd.DataFrame(listed, columns=["who", "step", "start", "end"])
    runs = runs.astype({"who": int, "start": int, "end": int})
    before, after = (graph.observe(path[runs["who"], runs[edge]]) for edge in ("start", "end"))
    clauses: list[list[str]] = [[] for _ in plans]
    changed = _changes(mdp, before, after, in_prose=True)
    for (who, step, start, end), changes in zip(runs.to_numpy(), changed, strict=True):
        (name, units), repeats = mdp.split(step), end - start
        amount, says = units if name in mdp.amounts else None, mdp.terms.get(name, Terms()).says
        plain = phrase(str(name), repeats, amount, unit_of(mdp, name))
        words = says(amount or repeats, graph.states[path[who, [start, end]]]) if says else plain
        notes = _notes([] if says else changes, chances[who, start + 1 : end + 1])
        clauses[who].append(f"{words} ({notes})" if notes else words)
    unknown = [None] * len(plans)
    verdicts = table.get("reached", unknown), table.get("proven", unknown)
    return pd.Series(list(map(_sentence, clauses, *verdicts)), people.index, str)


def _sentence(clauses: list[str], reached: bool | None, proven: bool | None) -> str:
    text = ", then ".join(clauses)
    text = f"{text[:1].upper()}{text[1:]}." if text else ""
    if reached is None:
        return text or "No action is advised."
    if reached:
        return text or "No action is needed, since the score is already good enough."
    return f"{text} {_NO_WAY if proven else _NONE_FOUND}".lstrip()


def unit_of(mdp: MDP, name: str) -> str:
    return mdp.terms[name].unit if name in mdp.amounts else ""


def phrase(name: str, repeats: int, amount: Any = None, unit: str = "") -> str:
    """Such as "wait 7 months", "pay down by 40 dollars" or "save twice"."""
    if pd.isna(amount):
        return name + times(repeats)
    return f"{name}{' by' if ' ' in name else ''} {counted(amount, unit)}"


def _notes(changes: list[tuple[Any, str, str]], chances: Array) -> str:
    notes = [" and ".join("{} from {} to {}".format(*change) for change in changes)]
    notes = notes if 0 < len(changes) <= _MOST_CHANGES else []
    if chances.min() < 1:
        odds = " to ".join(dict.fromkeys(map(odds_in_words, (chances.min(), chances.max()))))
        what = "this" if len(chances) == 1 else "each try"
        notes.append(f"{what} may fail, and works {odds} of the time")
    return "; ".join(notes)


def _runs(plan: Sequence[Step]) -> Iterable[tuple[Step, int, int]]:
    """Each step that is taken once or more in a row, and where that starts and ends."""
    for step, run in groupby(range(len(plan)), plan.__getitem__):
        places = list(run)
        yield step, places[0], places[-1] + 1


def _gathered(mdp: MDP, people: pd.DataFrame, plans: list[list[Step]]) -> list[list[Step]]:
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


def _changes(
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
