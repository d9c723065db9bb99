"""Small problems, and answers to them that share no code with the library."""

import functools

import numpy as np
import pandas as pd

import agency as ag

LOCAL = [ag.Greedy(), ag.Gradient(), ag.Lime(samples=300)]
CHECKED = 8  # rows that a BlackBox asks about again
ENDS = 2  # of a plan, which it asks about again too
EVERY_POLICY = [
    None,
    ag.Exact(),
    ag.MCTS(queries=12),
    ag.Beam(width=2),
    ag.Curves(),
    ag.Random(),
    *LOCAL,
    ag.Lime(samples=300, tuned=False),
    ag.Lime(samples=300, replan=False),
    ag.DQN(rounds=1, width=4),
]


class RandomWorld:
    """Ten states, random edges, costs, chances and scores. Scores are coarse, so plans tie."""

    def __init__(self, seed, chance=True, can_stop=True):
        rng = np.random.default_rng(seed)
        self.can_stop, self.sign = can_stop, int(rng.choice([-1, 1]))
        self.score = rng.integers(0, 7, 10).astype(float)
        self.target = rng.integers(0, 10, (3, 10, 2))
        self.success = rng.choice([0.25, 0.5, 1] if chance else [1.0], (3, 10))
        self.open, self.ends = rng.random((3, 10)) < 0.8, rng.random(10) < 0.1
        self.cost = rng.choice([1, 1, 1.5, 2], 3).tolist()
        self.people = pd.DataFrame({"s": range(10)})
        self.mdp = ag.MDP(
            actions=["0", "1", "2"],
            costs=dict(zip("012", self.cost, strict=True)),
            start=lambda people: people.to_numpy(float),
            allowed=lambda states, a: self.open[int(a), states[:, 0].astype(int)],
            end=lambda states: self.ends[states[:, 0].astype(int)],
            transition=self._transition,
            observe=lambda states: pd.DataFrame({"s": states[:, 0].astype(int)}),
            decision=lambda rows: self.score[rows["s"]],
            outcomes=2 if chance else 1,
            can_stop=can_stop,
            maximize=self.sign > 0,
            people=self.people,
        )
        self.best = functools.cache(self._best)

    def _transition(self, states, action):
        s = states[:, 0].astype(int)
        chance, target = self.success[int(action), s], self.target[int(action), s].astype(float)
        return [(chance, target[:, :1]), (1 - chance, target[:, 1:])][: self.mdp.outcomes]

    def moves(self, s, left):
        return [
            a for a in range(3) if self.open[a, s] and self.cost[a] <= left and not self.ends[s]
        ]

    def after(self, s, a, left, reach=None):
        """The best (value, -expected cost) that starts with action a."""
        p = self.success[a, s]
        outcomes = [self.best(t, left - self.cost[a], reach) for t in self.target[a, s]]
        value, saving = p * np.array(outcomes[0]) + (1 - p) * np.array(outcomes[1])
        return value, saving - self.cost[a]

    def _best(self, s, left, reach=None):
        """Plain recursion. The value is the signed score, or the chance of passing `reach`."""
        here = (
            self.sign * self.score[s]
            if reach is None
            else float(self.sign * (self.score[s] - reach) > 0)
        )
        options = [self.after(s, a, left, reach) for a in self.moves(s, left)]
        return max(options + [(here, 0)] * (self.can_stop or not options))


def bumpy(people=12, columns=4, chance=1.0):
    """A table problem with too many states for a small search."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 9, (people, columns))).add_prefix("x")
    actions = [
        ag.Action(f"{name}{step:+}", add={name: step}, chance=chance)
        for name in table
        for step in (1, -1)
    ]
    return ag.from_table(table, bumps, actions=actions), table


def bumps(rows):
    x = rows.to_numpy(int)
    return ((x * np.roll(x, 1, axis=1) * 7 + x * 3) % 11).sum(axis=1) / 10


class Spy:
    """A model that keeps every table it was given."""

    def __init__(self, model):
        self.model, self.seen = model, []

    def __call__(self, rows):
        self.seen.append(rows.copy())
        return self.model(rows)

    @property
    def rows(self):
        return sum(map(len, self.seen))
