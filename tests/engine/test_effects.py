"""Remembering what a step does changes no answer, and nor does the hash table under it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from recursion import Mixed
from worlds import bumpy

import agency as ag
from agency._util.arrays import grown
from agency._util.key_table import KeyTable
from agency._util.keys import mix


def always_asked(mdp):
    """With an `end` of its own, the MDP no longer says which columns an action depends on."""
    return replace(mdp, end=lambda states: False)


@pytest.mark.parametrize("seed", range(12))
def test_remembered_effects_give_what_asking_gives(seed):
    problem = Mixed(seed, max_actions=[None, 2][seed % 2], derived=seed % 3 == 0)
    mdp = problem.mdp()
    policies = {"search": ag.MCTS(40, prove=False), "curves": ag.Curves(), "random": ag.Random()}
    remembered, asked = (
        ag.compare(world, problem.people, policies, [2.5], plans=True)
        for world in (mdp, always_asked(mdp))
    )
    pd.testing.assert_frame_equal(remembered, asked)


def test_a_function_may_read_a_column_only_in_some_states():
    def may_climb(rows):
        is_low = rows["x"] < 2
        return is_low if is_low.all() else is_low | (rows["key"] > 0)

    people = pd.DataFrame({"x": [0], "key": 0, "y": 0})
    actions = [
        ag.Action("climb", add={"x": 1}, when=may_climb),
        ag.Action("fetch the key", set={"key": 1}),
        ag.Action("wander", add={"y": 1}),
    ]
    mdp = ag.from_table(people, lambda rows: rows["x"] + rows["y"] / 10, actions=actions)
    assert ag.advise(mdp, people, 6, policy=ag.Exact())["after"].item() == 5


def test_people_who_differ_only_in_what_a_function_reads_are_treated_apart():
    people = pd.DataFrame({"x": 0, "y": 0, "pace": [1, 2, 3]})
    actions = [ag.Action("run", add={"x": lambda s: s["pace"]}), ag.Action("rest", add={"y": 1})]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions)
    assert ag.advise(mdp, people, 4)["after"].tolist() == [4, 8, 12]


def test_a_function_is_asked_once_about_each_value_that_it_reads():
    seen = []

    def is_low(rows):
        seen.extend(rows["x"])
        return rows["x"] < 9

    people = pd.DataFrame({"x": [0], "y": 0, "z": 0})
    actions = [
        ag.Action(name, add={name: 1}, when=is_low if name == "x" else None) for name in "xyz"
    ]
    mdp = ag.from_table(people, lambda rows: rows["x"], actions=actions)
    seen.clear()
    ag.advise(mdp, people, 6, policy=ag.Exact())
    assert max(np.bincount(seen)) <= 2  # once to solve, and once to follow the plan


@pytest.mark.parametrize("chance", [1, 0.5])
def test_first_steps_that_are_searched_together_get_what_each_gets_alone(chance):
    mdp, people = bumpy(people=2, columns=2, chance=chance)
    search = ag.MCTS(12, prove=False)
    together = ag.incentives(mdp, people, 5, policy=search)
    if_it_fails = ag.advise(mdp, people, 4, policy=search)["after"]
    for action in mdp.actions:
        moved = ag.apply(mdp, people, [[action]] * 2)
        if_it_works = ag.advise(mdp, moved, 4, policy=search)["after"]
        expected = chance * if_it_works + (1 - chance) * if_it_fails
        np.testing.assert_allclose(together[action], expected)


@pytest.mark.parametrize("clustered", [False, True])
def test_a_key_table_numbers_keys_as_a_dict_does(clustered):
    rng = np.random.default_rng(0)
    table = KeyTable()
    numbers = {}
    for size in [0, 1, 50, 3000, 7, 20_000, 400]:
        keys = mix(rng.integers(0, 200 if clustered else 30_000, size))
        if clustered:  # every key wants the last slot, so probes are long and wrap around
            keys |= np.uint64(2**64 - 2**32)
        assert table.find(keys).tolist() == [numbers.get(key, -1) for key in keys.tolist()]
        expected_new = []
        for position, key in enumerate(keys.tolist()):
            if key not in numbers:
                numbers[key] = len(numbers)
                expected_new.append(position)
        found, new = table.add(keys)
        assert found.tolist() == [numbers[key] for key in keys.tolist()]
        assert new.tolist() == expected_new


def test_an_array_keeps_its_entries_as_it_grows():
    array = np.zeros((0, 2))
    for size in [1, 2, 17, 18, 500, 20_000]:
        old = array.copy()
        array = grown(array, size, -1)
        assert len(array) >= size
        assert (array[: len(old)] == old).all() and (array[len(old) :] == -1).all()
        array[:size] = np.arange(size)[:, None]
