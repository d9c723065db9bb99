"""Canada's Express Entry points for a candidate with no spouse, as they stood from 25 March 2025.

The points are those of the Comprehensive Ranking System; data/README.md has the source. We leave
out a provincial nomination, a trade certificate, study in Canada and a sibling there. The
candidates, their actions and the costs are made up.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import agency as ag
from agency._util.arrays import Array

SKILLS = ["reading", "writing", "listening", "speaking"]
LANGUAGES = {name: [f"{name} {skill}" for skill in SKILLS] for name in ("English", "French")}
EDUCATION = {"none": 0, "secondary": 30, "one year": 90, "two years": 98, "bachelor's": 120}
EDUCATION |= {"two credentials": 128, "master's": 135, "doctorate": 150}
MONTHS_A_LEVEL = {"language": 6, "skill": 3}  # in all four skills at once, or in one
_LEVELS, _TOP_LEVEL = pd.CategoricalDtype(list(EDUCATION), ordered=True), 10

# Each list starts at an age, a level or a number of years of 0. Its last entry holds from there on.
_AGE = [0] * 18 + [99, 105] + [110] * 10
_AGE += [105, 99, 94, 88, 83, 77, 72, 66, 61, 55, 50, 39, 28, 17, 6, 0]
_FIRST_LANGUAGE = [0, 0, 0, 0, 6, 6, 9, 17, 23, 31, 34]
_SECOND_LANGUAGE = [0, 0, 0, 0, 0, 1, 1, 3, 3, 6]
_WORK_IN_CANADA = [0, 40, 53, 64, 72, 80]
# Skill transferability pairs education, and work abroad, with language and with work in Canada.
_EDUCATION_TIER, _ABROAD_TIER = [0, 0, 1, 1, 1, 2], [0, 1, 1, 2]
_LANGUAGE_TIER, _CANADA_TIER = [0] * 7 + [1, 1, 2], [0, 1, 2]
_PAIRING, _MOST_PAIRED = np.array([[0, 0, 0], [0, 13, 25], [0, 25, 50]]), 50
_GOOD_FRENCH, _FAIR_ENGLISH, _FRENCH_BONUS = 7, 5, 25  # it is doubled with fair English


def _at(table: list[int], values: Any) -> Array:
    return np.take(table, np.asarray(values, int), mode="clip")


def _education(names: Any) -> pd.Categorical:
    """Levels of education in the order of `EDUCATION`, whatever their own dtype or order."""
    names = pd.Index(names)
    ranks = _LEVELS.categories.get_indexer(names)
    if (ranks < 0).any():
        stranger = names[ranks < 0].tolist()[0]
        raise ValueError(f"education must be one of {list(EDUCATION)}, not {stranger!r}.")
    return pd.Categorical.from_codes(ranks, dtype=_LEVELS)


def points(rows: pd.DataFrame) -> Array:
    """Each candidate's points.

    A candidate chooses which language counts as their first, so the better choice counts.

    Parameters
    ----------
    rows : DataFrame
        Candidates, with the columns that `profiles` gives. Education is read by its name.

    Returns
    -------
    ndarray of shape (candidates,)

    Raises
    ------
    ValueError
        If a level of education is missing, or is not in `EDUCATION`.
    """
    english, french = (rows[columns].to_numpy() for columns in LANGUAGES.values())
    education = _education(rows["education"]).codes
    canada = rows["years in Canada"]
    tiers = _at(_EDUCATION_TIER, education), _at(_ABROAD_TIER, rows["years abroad"])

    def with_first(first: Array, second: Array) -> Array:
        skills = (_at(_FIRST_LANGUAGE, first) + _at(_SECOND_LANGUAGE, second)).sum(axis=1)
        partners = _at(_LANGUAGE_TIER, first.min(axis=1)), _at(_CANADA_TIER, canada)
        pairs = [_PAIRING[tier, partners[0]] + _PAIRING[tier, partners[1]] for tier in tiers]
        return skills + np.minimum(pairs, _MOST_PAIRED).sum(axis=0)

    core = _at(_AGE, rows["age"]) + _at(list(EDUCATION.values()), education)
    bonus = (french.min(axis=1) >= _GOOD_FRENCH) * (1 + (english.min(axis=1) >= _FAIR_ENGLISH))
    languages = np.maximum(with_first(english, french), with_first(french, english))
    return core + _at(_WORK_IN_CANADA, canada) + languages + _FRENCH_BONUS * bonus


def profiles(age: Any, education: Any, english: Any, french: Any, *years: Any) -> pd.DataFrame:
    """Levels are one for each candidate, or (skills, candidates). `years` are abroad, in Canada."""
    table = pd.DataFrame({"age": age, "education": _education(education)})
    for columns, levels in zip(LANGUAGES.values(), (english, french), strict=True):
        table[columns] = np.broadcast_to(levels, (len(SKILLS), len(table))).T
    return table.assign(**{"years abroad": years[0], "years in Canada": years[1]})


def candidates(count: int, seed: int) -> pd.DataFrame:
    """Graduates aged 22 to 40, with good English. One in five has some French."""
    rng = np.random.default_rng(seed)
    uneven = rng.integers(-1, 2, (2, len(SKILLS), count))
    english = (rng.integers(7, 11, count) + uneven[0]).clip(7, _TOP_LEVEL)
    french = (rng.integers(2, 7, count) + uneven[1]) * (rng.random(count) < 0.2)
    age = rng.integers(22 * 8, 41 * 8, count) / 8  # the shortest action takes an eighth of a year
    education = rng.choice(["two years", "bachelor's", "two credentials", "master's"], count)
    years = rng.integers(1, 5, count), rng.choice(3, count, p=[0.8, 0.1, 0.1])
    return profiles(age, education, english, french, *years)


def _rise_in(skill: str, rows: Any) -> Array:
    """One level, or none for a candidate who is at the top."""
    return 1 * (rows[skill].to_numpy() < _TOP_LEVEL)


def mdp(people: pd.DataFrame, by: str = "language", price: float = 1) -> ag.MDP:
    """Costs are months, in which a candidate ages. A level is gained `by` language or by skill."""

    def taking(name: str, months: float, add: dict[str, Any], **terms: Any) -> ag.Action:
        return ag.Action(name, cost=months, add={"age": months / 12} | add, **terms)

    def study(name: str, columns: list[str]) -> ag.Action:
        def can_rise(rows: Any) -> Array:
            lowest = np.min([rows[skill].to_numpy() for skill in columns], axis=0)
            return lowest < _TOP_LEVEL

        rises = {skill: partial(_rise_in, skill) for skill in columns}
        return taking(f"raise {name}", price * MONTHS_A_LEVEL[by], rises, when=can_rise)

    def degree(name: str, months: int, to: str, after: list[str]) -> ag.Action:
        return taking(
            name, months, {}, set={"education": to}, when=lambda s: s.education.isin(after)
        )

    each = {own: [own] for columns in LANGUAGES.values() for own in columns}
    actions = [study(*own) for own in (LANGUAGES if by == "language" else each).items()]
    actions += [
        taking("work a year", 12, {"years abroad": 1}),
        degree("take a diploma", 12, "two credentials", ["bachelor's"]),
        degree("take a master's", 24, "master's", ["bachelor's", "two credentials"]),
    ]
    # A degree must be a level of the column, even if no candidate has it yet.
    people = people.assign(education=_education(people["education"]))
    return ag.from_table(
        people, points, actions=actions, bounds=dict.fromkeys(each, (0, _TOP_LEVEL))
    )
