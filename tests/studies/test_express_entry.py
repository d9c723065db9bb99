"""Canada's points, against sums worked by hand from the published tables, and their maxima."""

import io
from itertools import product

import numpy as np
import pandas as pd
import pytest

import agency as ag
from agency.studies import express_entry as rule


def points(age=29, education="master's", english=9, french=0, abroad=3, canada=0):
    levels = (np.reshape(own, (-1, 1)) for own in (english, french))
    return rule.points(rule.profiles([age], [education], *levels, abroad, canada)).item()


@pytest.mark.parametrize(
    ("candidate", "parts"),
    [
        ({}, [110, 135, 4 * 31, 50, 50]),
        ({"english": [9, 9, 9, 8]}, [110, 135, 3 * 31 + 23, 25, 25]),
        ({"english": [10, 10, 10, 6]}, [110, 135, 3 * 34 + 9]),
        ({"french": [7, 7, 7, 6]}, [110, 135, 4 * 31, 3 * 3 + 1, 50, 50]),
        ({"french": 7}, [110, 135, 4 * 31, 4 * 3, 50, 50, 50]),
        ({"french": 9, "english": 4}, [110, 135, 4 * 31, 50, 50, 25]),
        ({"french": 9, "english": 5}, [110, 135, 4 * 31, 4 * 1, 50, 50, 50]),
        ({"age": 35.9, "education": "bachelor's", "english": 7}, [77, 120, 4 * 17, 13, 25]),
        ({"age": 44, "english": 7, "abroad": 1, "canada": 1}, [6, 135, 68, 40, 25 + 25, 13 + 13]),
        ({"age": 45, "education": "two years", "canada": 2}, [98, 124, 53, 25 + 25, 50]),
        ({"age": 18, "education": "secondary", "english": 4, "abroad": 0}, [99, 30, 4 * 6]),
    ],
)
def test_worked_examples(candidate, parts):
    assert points(**candidate) == sum(parts)


def test_the_published_maxima():
    """500 for the core factors, 100 for transferable skills, and 50 for French."""
    grid = product([17, 20, 30, 50], rule.EDUCATION, [0, 7, 12], [0, 7, 12], [0, 9], [0, 9])
    assert rule.points(rule.profiles(*zip(*grid, strict=True))).max() == 500 + 100 + 50
    nothing = {"age": 50, "education": "none", "english": 0, "abroad": 0}
    best = [{"age": 25}, {"education": "doctorate"}, {"english": 12}, {"canada": 9}]
    assert [points(**nothing | own) for own in [{}, *best]] == [0, 110, 150, 136, 80]


def test_a_candidate_ages_while_they_study_and_no_skill_passes_the_top():
    person = rule.profiles([29.75], ["bachelor's"], [[10], [9], [8], [10]], 0, 1, 0)
    plan = ["raise English", "take a diploma"]
    after = ag.apply(rule.mdp(person), person, [plan]).iloc[0]
    assert after[rule.LANGUAGES["English"]].tolist() == [10, 10, 9, 10]
    assert (after["age"], after["education"]) == (31.25, "two credentials")


def test_candidates_keep_their_points_through_a_csv_file():
    people = rule.candidates(20, 0)
    again = pd.read_csv(io.StringIO(people.to_csv(index=False)), dtype={"education": "category"})
    assert rule.points(again).tolist() == rule.points(people).tolist()


BACKWARDS = pd.CategoricalDtype(list(rule.EDUCATION)[::-1], ordered=True)


@pytest.mark.parametrize("dtype", [object, "string", "category", BACKWARDS], ids=str)
def test_education_is_read_by_name_in_any_dtype(dtype):
    # At 50 and with no language or work, education earns the only points.
    people = rule.profiles([50] * 3, ["secondary", "doctorate", "bachelor's"], 0, 0, 0, 0)
    people["education"] = people["education"].astype(str).astype(dtype)
    assert rule.points(people).tolist() == [30, 150, 120]


def test_a_candidate_can_take_a_degree_that_is_not_among_the_tables_categories():
    person = rule.profiles([50.0], ["bachelor's"], 0, 0, 0, 0)
    person["education"] = person["education"].cat.remove_unused_categories()
    result = ag.assess(rule.mdp(person), person, [["take a master's"]]).iloc[0]
    assert (result["before"], result["after"]) == (120, 135)


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize(("level", "shown"), [("PhD", "'PhD'"), (np.nan, "nan"), (4, "4")])
def test_an_unknown_level_of_education_raises_an_error_that_lists_the_levels(level, shown, dtype):
    message = f"education must be one of .*'doctorate'.*, not {shown}"
    people = rule.candidates(2, 0).assign(education=pd.Series(["none", level], dtype=dtype))
    with pytest.raises(ValueError, match=message):
        rule.points(people)
    with pytest.raises(ValueError, match=message):
        rule.profiles([30], [level], 9, 0, 1, 0)
