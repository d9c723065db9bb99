"""Other ways past a threshold, each of which does without an action of the earlier ones."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agency._util.checks import check_count, checked_table
from agency.advice.pipeline import result_tables
from agency.advice.plans import numbered
from agency.advice.proofs import upheld, warn_if_undecided
from agency.engine.outcomes import COLUMNS
from agency.mdp import MDP, check_mdp, without_actions
from agency.models.black_box import as_black_box
from agency.policies.base import Policy

_WAY = ["plan", "cost", "after", "probability", "proven", "expected cost", "fallback"]
_DIGITS = 12  # ways that agree to this many are equally good

Banned = frozenset[str]
Way = dict[Any, Any]


def alternatives(
    mdp: MDP,
    people: pd.DataFrame,
    budget: float,
    *,
    reach: float,
    count: int = 3,
    policy: Policy | None = None,
    seed: int = 0,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """Up to `count` different ways past `reach` for each person, the best first.

    Columns: `person`, `rank` (from 1), `plan`, `cost`, `after`, `probability`, `proven`,
    `expected cost`, which counts failed tries, and `fallback`, the actions that are advised only
    after a failure. The likeliest way is best, and then the one of least `expected cost`. Each
    leaves out at least one action of every way before it, in its plan or its fallback. Someone
    for whom no way in was found has no row. `advise` says whether that is `proven`.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> ag.alternatives(toys.line(), toys.LINE_START, budget=4, reach=4)[["rank", "plan"]]
       rank                   plan
    0     1           (left, left)
    1     2  (right, right, right)
    """
    check_mdp(mdp)
    check_count("count", count)
    if reach is None:
        raise ValueError("alternatives needs reach, the score to get past.")
    mdp = replace(mdp, decision=as_black_box(mdp.decision))  # so that no row is paid for twice
    found: list[dict[Banned, Way]] = [{} for _ in range(len(checked_table(people)))]
    asking: dict[Banned, list[int]] = {Banned(): list(range(len(people)))}
    tables = []
    while asking:
        for banned, who in asking.items():
            fewer, rows = without_actions(mdp, banned), people.take(who)
            [table] = result_tables(fewer, rows, [policy], [budget], reach, seed, n_jobs)
            tables.append(table.set_axis(who))
            for person, way in zip(who, table.to_dict("records"), strict=True):
                planned = {mdp.split(step)[0] for step in way["plan"]}
                found[person][banned] = way | {"uses": planned.union(way["fallback"])}
        unfinished, asking = set().union(*asking.values()), defaultdict(list)
        for person in unfinished:
            for banned in _ranked(found[person], count)[1]:
                asking[banned].append(person)

    held = upheld(mdp, tables[0], pd.concat(tables))
    for own, is_proven in zip(found, held["proven"], strict=True):
        own[Banned()]["proven"] = is_proven
    # A way's rank is proven only if no unproven search could have hidden a better one.
    proven = [all(way["proven"] for way in own.values()) for own in found]
    warn_if_undecided(mdp, pd.DataFrame({"budget": budget, "proven": np.array(proven, bool)}))
    rows = [
        way
        | {"person": person, "rank": rank}
        | {"proven": proven[person] or (way is own[Banned()] and way["proven"])}
        for person, own in enumerate(found)
        for rank, way in enumerate(_ranked(own, count)[0], 1)
    ]
    dtypes = {"person": int, "rank": int, **{n: COLUMNS[n] for n in _WAY}}
    table = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
    return numbered(table.assign(person=people.index.to_flat_index().take(table["person"])))


def _ranked(found: dict[Banned, Way], count: int) -> tuple[list[Way], list[Banned]]:
    """The ways that are certain so far, and the sets of actions to ban in order to go further.

    `found` has the best way without each set. Banning more never makes a way better, so only the
    best way that is left has to be split, by banning each action that it must not repeat.
    """
    taken: list[Way] = []
    for banned, way in sorted((item for item in found.items() if item[1]["reached"]), key=_merit):
        repeated = next((earlier for earlier in taken if earlier["uses"] <= way["uses"]), way)
        if repeated is way:
            taken.append(way)
        if len(taken) == count:
            break
        wanted = [banned | {name} for name in sorted(repeated["uses"])]
        if wanted := [names for names in wanted if names not in found]:
            return taken, wanted
    return taken, []


def _merit(item: tuple[Banned, Way]) -> list[Any]:
    """The likeliest first, then the cheapest. Ties must not depend on who else is in the call."""
    banned, way = item
    worth = [float(f"{n:.{_DIGITS}g}") for n in (-way["probability"], way["expected cost"])]
    return [*worth, len(banned), sorted(banned)]
