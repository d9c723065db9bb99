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
# The points for each level of education, from the lowest level to the highest.
EDUCATION = {
    "none": 0,
    "secondary": 30,
    "one year": 90,
    "two years": 98,
    "bachelor's": 120,
    "two credentials": 128,
    "master's": 135,
    "doctorate": 150,
}
MONTHS_A_LEVEL = {"language": 6, "skill": 3}  # to gain a level in all four skills, or in one
_EDUCATION_LEVELS = pd.CategoricalDtype(list(EDUCATION), ordered=True)
_TOP_LEVEL = 10  # of a language skill

# Points, indexed from 0 by age, level or years. A list's last entry holds from there on.
_AGE = [0] * 18 + [99, 105] + [110] * 10
_AGE += [105, 99, 94, 88, 83, 77, 72, 66, 61, 55, 50, 39, 28, 17, 6, 0]
_FIRST_LANGUAGE = [0, 0, 0, 0, 6, 6, 9, 17, 23, 31, 34]
_SECOND_LANGUAGE = [0, 0, 0, 0, 0, 1, 1, 3, 3, 6]
_WORK_IN_CANADA = [0, 40, 53, 64, 72, 80]

# "Skill transferability" pairs each of education and work abroad with each of language and work in
# Canada. Each of the four is first put in a tier from 0 to 2, by a list that is indexed as above.
_EDUCATION_TIER = [0, 0, 1, 1, 1, 2]
_ABROAD_TIER = [0, 1, 1, 2]
_LANGUAGE_TIER = [0] * 7 + [1, 1, 2]
_CANADA_TIER = [0, 1, 2]
_PAIRING = np.array([[0, 0, 0], [0, 13, 25], [0, 25, 50]])  # the points for a pair of tiers
_MOST_PAIRED = 50  # the cap on education's two pairs, and on those of work abroad

_FRENCH_BONUS = 25  # points for good French, which are doubled with fair English
_GOOD_FRENCH = 7  # the level that is needed in every skill
_FAIR_ENGLISH = 5  # likewise


def _at(table: list[int], values: Any) -> Array:
    """Look each value up in one of the lists above."""
    return np.take(table, np.asarray(values, int), mode="clip")


def _education(names: Any) -> pd.Categorical:
    """Levels of education in the order of `EDUCATION`, whatever their own dtype or order."""
    names = pd.Index(names)
    ranks = _EDUCATION_LEVELS.categories.get_indexer(names)
    if (ranks < 0).any():
        unknown = names[ranks < 0].tolist()[0]
        raise ValueError(f"education must be one of {list(EDUCATION)}, not {unknown!r}.")
    return pd.Categorical.from_codes(ranks, dtype=_EDUCATION_LEVELS)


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
    english = rows[LANGUAGES["English"]].to_numpy()  # (candidates, skills)
    french = rows[LANGUAGES["French"]].to_numpy()
    education = _education(rows["education"]).codes
    years_in_canada = rows["years in Canada"]
    education_tier = _at(_EDUCATION_TIER, education)
    abroad_tier = _at(_ABROAD_TIER, rows["years abroad"])
    canada_tier = _at(_CANADA_TIER, years_in_canada)

    def language_and_transferability(first: Array, second: Array) -> Array:
        skills = (_at(_FIRST_LANGUAGE, first) + _at(_SECOND_LANGUAGE, second)).sum(axis=1)
        language_tier = _at(_LANGUAGE_TIER, first.min(axis=1))
        pairs = [
            _PAIRING[tier, language_tier] + _PAIRING[tier, canada_tier]
            for tier in (education_tier, abroad_tier)
        ]
        return skills + np.minimum(pairs, _MOST_PAIRED).sum(axis=0)

    core = _at(_AGE, rows["age"]) + _at(list(EDUCATION.values()), education)
    work = _at(_WORK_IN_CANADA, years_in_canada)
    english_first = language_and_transferability(english, french)
    french_first = language_and_transferability(french, english)
    has_good_french = french.min(axis=1) >= _GOOD_FRENCH
    has_fair_english = english.min(axis=1) >= _FAIR_ENGLISH
    bonus = _FRENCH_BONUS * has_good_french * (1 + has_fair_english)
    return core + work + np.maximum(english_first, french_first) + bonus


def profiles(
    age: Any, education: Any, english: Any, french: Any, years_abroad: Any, years_in_canada: Any
) -> pd.DataFrame:
    """Build a table of candidates.

    `english` and `french` have one level for each candidate, or the shape (skills, candidates).
    """
    table = pd.DataFrame({"age": age, "education": _education(education)})
    for columns, levels in zip(LANGUAGES.values(), (english, french), strict=True):
        table[columns] = np.broadcast_to(levels, (len(SKILLS), len(table))).T
    return table.assign(**{"years abroad": years_abroad, "years in Canada": years_in_canada})


def candidates(count: int, seed: int) -> pd.DataFrame:
    """Graduates aged 22 to 40, with good English. One in five has some French."""
    rng = np.random.default_rng(seed)
    uneven = rng.integers(-1, 2, (2, len(SKILLS), count))
    english = (rng.integers(7, 11, count) + uneven[0]).clip(7, _TOP_LEVEL)
    french = (rng.integers(2, 7, count) + uneven[1]) * (rng.random(count) < 0.2)
    age = rng.integers(22 * 8, 41 * 8, count) / 8  # the shortest action takes an eighth of a year
    education = rng.choice(["two years", "bachelor's", "two credentials", "master's"], count)
    years_abroad = rng.integers(1, 5, count)
    years_in_canada = rng.choice(3, count, p=[0.8, 0.1, 0.1])
    return profiles(age, education, english, french, years_abroad, years_in_canada)


def _rise_in(skill: str, rows: Any) -> Array:
    """One level, or none for a candidate who is at the top."""
    return 1 * (rows[skill].to_numpy() < _TOP_LEVEL)


def mdp(people: pd.DataFrame, by: str = "language", price: float = 1) -> ag.MDP:
    """Build the MDP. An action's cost is its length in months, during which the candidate ages.

    `by` is "language" if study raises all four skills at once, or "skill" if it raises one.
    `price` multiplies the months that study takes.
    """

    def timed_action(name: str, months: float, add: dict[str, Any], **terms: Any) -> ag.Action:
        return ag.Action(name, cost=months, add={"age": months / 12} | add, **terms)

    def study(name: str, columns: list[str]) -> ag.Action:
        def can_rise(rows: Any) -> Array:
            lowest = np.min([rows[skill].to_numpy() for skill in columns], axis=0)
            return lowest < _TOP_LEVEL

        rises = {skill: partial(_rise_in, skill) for skill in columns}
        return timed_action(f"raise {name}", price * MONTHS_A_LEVEL[by], rises, when=can_rise)

    def degree(name: str, months: int, to: str, after: list[str]) -> ag.Action:
        return timed_action(
            name, months, {}, set={"education": to}, when=lambda s: s.education.isin(after)
        )

    skills = LANGUAGES["English"] + LANGUAGES["French"]
    subjects = LANGUAGES if by == "language" else {skill: [skill] for skill in skills}
    actions = [study(name, columns) for name, columns in subjects.items()]
    actions += [
        timed_action("work a year", 12, {"years abroad": 1}),
        degree("take a diploma", 12, "two credentials", ["bachelor's"]),
        degree("take a master's", 24, "master's", ["bachelor's", "two credentials"]),
    ]
    # A degree must be a level of the column, even if no candidate has it yet.
    people = people.assign(education=_education(people["education"]))
    return ag.from_table(
        people, points, actions=actions, bounds=dict.fromkeys(skills, (0, _TOP_LEVEL))
    )
