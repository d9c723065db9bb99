"""Small table problems that mix every feature at random, and plain recursion to solve them."""

import functools
import math
from fractions import Fraction

import numpy as np
import pandas as pd

import agency as ag

COLUMNS, SIDE = ["a", "b", "c"], 6  # every value stays from 0 to SIDE - 1
AMPLE = 14  # no best plan here spends so much, so it stands for no budget


class Mixed:
    """A row is a tuple. A node adds the actions that were tried, and the budget that is left."""

    def __init__(self, seed, max_actions=None, derived=False):
        """With `derived`, the model and a bound read a column that rises and falls with others."""
        self.max_actions, self.has_derived = max_actions, derived
        self.rng = rng = np.random.default_rng(seed)
        self.sign = int(rng.choice([-1, 1]))
        self.scores = rng.integers(0, 12, (SIDE,) * 3) / 4
        self.people = pd.DataFrame(rng.integers(0, SIDE, (3, 3)), columns=COLUMNS)
        self.is_unlimited = rng.random() < 0.2
        self.budget = math.inf if self.is_unlimited else float(rng.choice([1, 1.7, 2.5]))
        self.reach = 1.375 + self.sign if self.is_unlimited or rng.random() < 0.5 else None
        self.actions = [self.drawn(f"action {number}") for number in range(rng.integers(2, 5))]
        self.best = functools.cache(self._best)

    def drawn(self, name):
        rng, options = self.rng, {}
        first, second = rng.permutation(COLUMNS)[:2].tolist()
        options["add"] = {first: int(rng.choice([-1, 1, 2]))}
        if rng.random() < 0.3:
            options["when"] = functools.partial(
                lambda least, s: s[second] >= least, rng.integers(4)
            )
        if rng.random() < 0.4:
            options["add"] |= {second: -1} if rng.random() < 0.3 else {}
            return ag.Action(
                name, cost=rng.integers(1, 5) / 10, up_to=int(rng.integers(1, 7)), **options
            )
        options["set"] = {second: int(rng.integers(SIDE))} if rng.random() < 0.3 else {}
        options["chance"] = float(rng.choice([1, 1, 0.5, 0.25]))
        options["tries"] = [1, 2, None][rng.integers(2 if self.is_unlimited else 3)]
        return ag.Action(name, cost=float(rng.choice([0.5, 0.7, 1])), **options)

    def model(self, rows):
        return self.scores[tuple(rows[COLUMNS].to_numpy().T)] + rows.get("d", 0) / 4

    def derived(self, row):
        return (row[0] * 2 + row[1]) % 5 if self.has_derived else 0

    def score(self, row):
        return self.scores[row] + self.derived(row) / 4

    def mdp(self, **options):
        options = {
            "actions": self.actions,
            "maximize": self.sign > 0,
            "max_actions": self.max_actions,
        } | options
        bounds = dict.fromkeys(COLUMNS, (0, SIDE - 1)) | options.pop("bounds", {})
        if self.has_derived:
            options["derived"] = {"d": lambda s: self.derived([s["a"], s["b"]])}
            bounds["d"] = None, 3
        return ag.from_table(self.people, self.model, bounds=bounds, **options)

    def starts(self):
        left = Fraction(str(min(self.budget, AMPLE)))
        return [(tuple(row), (), left) for row in self.people[COLUMNS].to_numpy().tolist()]

    def may_try(self, action, tried):
        if len({*tried, action.name}) > (self.max_actions or math.inf):
            return False
        return tried.count(action.name) < (1 if action.up_to else action.tries or math.inf)

    def may_move(self, row, after):
        if self.derived(after) > max(3, self.derived(row)):
            return False
        return after != row and 0 <= min(after) <= max(after) < SIDE

    def steps(self, node):
        """Each allowed step's cost and chance, and the nodes after its success and its failure."""
        (row, tried, left), found = node, {}
        values = dict(zip(COLUMNS, row, strict=True))
        for action in self.actions:
            if not self.may_try(action, tried) or (action.when and not action.when(values)):
                continue
            for units in range(1, (action.up_to or 1) + 1):
                moved = {name: values[name] + units * by for name, by in action.add.items()}
                after = tuple((values | moved | action.set).values())
                cost = Fraction(str(action.cost)) * units
                if cost <= left and self.may_move(row, after):
                    rest = tuple(sorted([*tried, action.name])), left - cost
                    step = (action.name, units) if action.up_to else action.name
                    chance = action.chance(values) if callable(action.chance) else action.chance
                    found[step] = cost, Fraction(chance), (after, *rest), (row, *rest)
        return found

    def aim(self, row):
        utility = self.sign * Fraction(self.score(row))
        return utility if self.reach is None else int(utility > self.sign * self.reach)

    def after(self, node, step):
        """The best (aim, minus the expected cost) that starts with this step."""
        cost, chance, won, lost = self.steps(node)[step]
        won, lost = self.best(won), self.best(lost) if chance < 1 else (0, 0)
        return chance * won[0] + (1 - chance) * lost[0], chance * won[1] + (1 - chance) * lost[
            1
        ] - cost

    def _best(self, node):
        return max([(self.aim(node[0]), 0), *(self.after(node, step) for step in self.steps(node))])

    def check(self, advice):
        """Every step of every plan is allowed. A proven plan is the best, and then the cheapest."""
        for node, row in zip(self.starts(), advice.to_dict("records"), strict=True):
            got = self.sign * row["after"] if self.reach is None else row["probability"]
            assert got <= self.best(node)[0] + 1e-9
            assert not row["proven"] or math.isclose(got, self.best(node)[0], abs_tol=1e-9)
            for step in row["plan"]:
                assert not row["proven"] or self.after(node, step) == self.best(node)
                node = self.steps(node)[step][2]
            assert not row["proven"] or self.best(node) == (self.aim(node[0]), 0)
