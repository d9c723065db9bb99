"""The action space: the steps that people can take, by number. A step is an action and its units.

An ordinary action comes in one unit. An *amount* may come in millions, which is more than most
policies can weigh. So they choose from the *ladder*: the ordinary actions, and a few evenly spaced
*rungs* of each amount. The ladder's steps are numbered first, and then come all other amounts.
"""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from agency._util.arrays import Array
from agency.engine.cost_units import MOST_STEPS, UNLIMITED, CostUnits, spend
from agency.mdp import MDP, Step

NONE = -1  # no such step, state or node
GRID_SIZE = 8
_MOST_UNITS = 10**15  # that a budget may pay for
_NO_BUDGET_UNITS = 10**12  # of the cheapest, which ticks can still count where there is no budget
_MOST_RUNGS = 100  # that a budget pays for: cheaper ones are overrated, since work grows with steps


class ActionSpace:
    """The ladder goes as far as `budget` pays. By default it has one unit of each action.

    For each action: `is_amount`, `up_to`, and the `unit_prices`.
    For each step of the ladder: its `action`, its `units`, its `costs` in ticks and its `prices`.
    Someone whom a bound stops short of a rung takes as much as they may, at the rung's cost.
    """

    def __init__(self, mdp: MDP, budget: float = 0, grid_size: int = GRID_SIZE) -> None:
        self.mdp, self.budget = mdp, budget
        self.is_amount = np.array([name in mdp.amounts for name in mdp.actions])
        self.has_amounts = bool(self.is_amount.any())
        self.up_to = np.array([mdp.amounts.get(name, 1) for name in mdp.actions], np.int64)
        self.unit_prices = np.array([mdp.costs.get(name, 1) for name in mdp.actions], float)
        span = self._span(budget) if self.has_amounts else MOST_STEPS
        self.cost_units = CostUnits(self.unit_prices, span)
        self._unit_costs = np.array(
            [*map(self.cost_units.of_price, self.unit_prices, self.is_amount)]
        )

        budget_left = self.integer_budget(budget)
        tops = enumerate(self.affordable(np.array(budget_left)).clip(1))
        ladder = [(action, units) for action, top in tops for units in spaced(top, grid_size)]
        self.action, self.units = np.array(ladder).T
        least = self.is_amount[self.action] * (budget_left < UNLIMITED) / _MOST_RUNGS
        costs = [min(units * int(self._unit_costs[action]), UNLIMITED) for action, units in ladder]
        self.costs = np.maximum(costs, (least > 0) * (budget_left // _MOST_RUNGS))
        self.prices = self.units * self.unit_prices[self.action]
        whole = budget if 0 < budget_left < UNLIMITED else 0
        self.prices = np.maximum(self.prices, least * whole)

    def of(self, mdp: MDP) -> "ActionSpace":
        """The same steps, in another MDP with the same actions and costs."""
        space = copy.copy(self)
        space.mdp = mdp
        return space

    def relaxed(self) -> "ActionSpace":
        """The same without any bounds on derived columns, so that `most` misses no amount."""
        allowed = getattr(self.mdp.layout_of("allowed"), "relaxed", None)
        return self.of(replace(self.mdp, allowed=allowed)) if allowed else self

    def _span(self, budget: float) -> float:
        """How many of the cheapest units the ticks must be able to count."""
        span = budget / self.unit_prices.min() if budget < math.inf else _NO_BUDGET_UNITS
        if span > _MOST_UNITS:
            raise ValueError(f"A budget may buy at most 10**15 of the cheapest unit, not {span:g}.")
        return span

    def integer_budget(self, budget: float) -> int:
        cheapest = self.unit_prices[~self.is_amount].min(initial=math.inf)
        if budget < math.inf and float(f"{budget / cheapest:.14g}") > MOST_STEPS:
            raise ValueError(
                f"A budget of {budget:g} buys the cheapest action {budget / cheapest:.0f} times; "
                f"the limit is {MOST_STEPS}. Use larger steps or a smaller budget."
            )
        return self.cost_units.of_budget(budget)

    def number(self, action: Array | int, units: Array) -> Array:
        beyond = len(self.action) + action + len(self.up_to) * (units - 1)
        return np.where(self.is_amount[action], beyond, self.action.searchsorted(action))

    def parts(self, step: Array) -> tuple[Array, Array]:
        """Each step's action, and its units."""
        more, action = np.divmod(step - len(self.action), len(self.up_to))
        rung = np.minimum(step, len(self.action) - 1)
        units = np.where(more < 0, self.units[rung], more + 1)
        return np.where(more < 0, self.action[rung], action), units

    def cost(self, step: Array) -> Array:
        return self._of_steps(step, self.costs, self._unit_costs)

    def price(self, step: Array) -> Array:
        return self._of_steps(step, self.prices, self.unit_prices)

    def _of_steps(self, step: Array, on_grid: Array, of_unit: Array) -> Array:
        if not self.has_amounts:
            return on_grid.take(step)
        action, units = self.parts(step)
        is_rung = step < len(on_grid)
        return np.where(is_rung, on_grid.take(step, mode="clip"), units * of_unit[action])

    def named(self, action: int, units: Any) -> Step:
        """A step as the MDP's functions take it, and as a plan shows it."""
        name = self.mdp.actions[action]
        return (name, units) if self.is_amount[action] else name

    def grid(self) -> list[Step]:
        return list(map(self.named, self.action.tolist(), self.units.tolist()))

    def best_by_action(self, values: Array) -> Array:
        """From (n, steps of the ladder) to (n, actions), ignoring NaN."""
        first_rungs = self.action.searchsorted(np.arange(len(self.up_to)))
        return np.fmax.reduceat(values, first_rungs, axis=1)

    def affordable(self, budget_left: Array) -> Array:
        """The most units of each action that `budget_left` pays for: (..., actions)."""
        paid_for = np.minimum(budget_left[..., None] // self._unit_costs, self.up_to)
        return np.where(budget_left[..., None] == UNLIMITED, self.up_to, paid_for)

    def left_after(self, budget_left: Array, units: Array) -> Array:
        """Negative if these units of each action, of which each is affordable, are not together."""
        for own, cost in zip(units.T, self._unit_costs, strict=True):
            budget_left = np.maximum(spend(budget_left, own * cost), -1)
        return budget_left

    def most(self, states: Array, action: int, wish: Array) -> Array:
        """The most units, up to `wish`, that are allowed. It supposes that fewer then are too."""
        low, high, probe = np.zeros_like(wish), wish.copy(), wish
        while len(open_ := np.flatnonzero(low < high)):
            allowed = self.mdp.may_take(states[open_], self.named(action, probe[open_]))
            low[open_[allowed]] = probe[open_[allowed]]
            high[open_[~allowed]] = probe[open_[~allowed]] - 1
            probe = np.where(low > 0, (low + high + 1) // 2, 1)
        return low

    def as_taken(self, states: Array, step: Array) -> Array:
        """Each amount, cut to what is allowed in its state. NONE if that is nothing."""
        action, units = self.parts(step)
        for amount in np.flatnonzero(self.is_amount).tolist():
            own = action == amount
            units[own] = self.most(states[own], amount, units[own])
        return np.where(units > 0, self.number(action, units), NONE)

    def advance(self, states: Array, action: int, units: Array) -> Array:
        """The states after an allowed step, if it succeeds."""
        return self.mdp.outcomes_of(states, self.named(action, units))[0][1]

    def play(
        self, states: Array, wishes: Array, budget_left: Array, order: Array
    ) -> tuple[Array, Array]:
        """Take each action in this order, as far as it is wished for, allowed and paid for.

        Gives the states at the end, and the units that were taken: (states, actions).
        """
        states, taken = states.copy(), np.zeros_like(wishes)
        for action in order:
            for _ in range(1 if self.is_amount[action] else wishes[:, action].max()):
                wish = wishes[:, action] - taken[:, action]
                units, budget_left = self.take(states, budget_left, action, wish)
                taken[:, action] += units
        return states, taken

    def take(
        self, states: Array, budget_left: Array, action: int, wish: Array
    ) -> tuple[Array, Array]:
        """Move `states`, in place, by one step of at most `wish`. Gives units and budget left."""
        units = self.most(states, action, np.minimum(wish, self.affordable(budget_left)[:, action]))
        if len(who := np.flatnonzero(units)):
            states[who] = self.advance(states[who], action, units[who])
        return units, spend(budget_left, units * self._unit_costs[action])


def spaced(top: int, count: int) -> list[int]:
    """At most so many whole numbers, evenly spaced up to `top`."""
    return sorted({-(-int(top) * rung // count) for rung in range(1, count + 1)})
