"""The steps that people can take, by number. A *step* is an action and a number of its units.

An ordinary action comes in one unit. An action with an *amount* may come in millions, which is more
than most policies can weigh. So they choose from the *grid*, which has each ordinary action and a
few evenly spaced sizes of each amount. The grid's steps are numbered first, and all other sizes
follow. With no amounts, a step's number is simply its action's.
"""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np

from agency._util.arrays import ActionIds, Array, Costs, IntegerCosts, States, StepIds, Units
from agency.engine.cost_units import MOST_STEPS, UNLIMITED, CostUnits, spend
from agency.mdp import MDP, Step

NONE = -1  # no such step, state or node
GRID_SIZE = 8  # sizes of each amount, unless a policy asks for more
_MOST_UNITS = 10**15  # of the cheapest kind, that a budget may pay for
_UNITS_WITH_NO_BUDGET = 10**12  # of the cheapest kind, that costs must still be able to count
# A size on the grid costs at least the budget divided by this, since work grows with the steps.
_MOST_GRID_STEPS = 100


class ActionSpace:
    """The steps of an MDP. The grid goes as far as `budget` pays, or to one unit by default.

    Attributes
    ----------
    is_amount, up_to, unit_prices : (actions,)
        Whether each action has an amount, its most units, and the price of one unit.
    action, units : (steps on the grid,)
        What each step on the grid is.
    costs, prices : (steps on the grid,)
        What each costs, in integer units and in the user's. If a bound stops someone short of a
        size, they take as much as they may, and pay for the whole size.
    """

    def __init__(self, mdp: MDP, budget: float = 0, grid_size: int = GRID_SIZE) -> None:
        self.mdp = mdp
        self.budget = budget
        self.is_amount = np.array([name in mdp.amounts for name in mdp.actions])
        self.has_amounts = bool(self.is_amount.any())
        self.up_to = np.array([mdp.amounts.get(name, 1) for name in mdp.actions], np.int64)
        self.unit_prices = np.array([mdp.costs.get(name, 1) for name in mdp.actions], float)
        span = self._span(budget) if self.has_amounts else MOST_STEPS
        self.cost_units = CostUnits(self.unit_prices, span)
        unit_costs = map(self.cost_units.of_price, self.unit_prices, self.is_amount)
        self._unit_costs = np.array(list(unit_costs))
        self._lay_out_grid(grid_size)

    def _span(self, budget: float) -> float:
        """How many of the cheapest units the integer costs must be able to count."""
        span = budget / self.unit_prices.min() if budget < math.inf else _UNITS_WITH_NO_BUDGET
        if span > _MOST_UNITS:
            raise ValueError(f"A budget may buy at most 10**15 of the cheapest unit, not {span:g}.")
        return span

    def _lay_out_grid(self, grid_size: int) -> None:
        budget = self.integer_budget(self.budget)
        most_units = self.affordable(np.array(budget)).clip(1)
        grid = [
            (action, units)
            for action, most in enumerate(most_units)
            for units in spaced(most, grid_size)
        ]
        self.action, self.units = np.array(grid).T
        costs = [units * int(self._unit_costs[action]) for action, units in grid]
        self.costs = np.array([min(cost, UNLIMITED) for cost in costs])
        self.prices = self.units * self.unit_prices[self.action]
        if 0 < budget < UNLIMITED:
            is_amount = self.is_amount[self.action]
            self.costs = np.maximum(self.costs, is_amount * (budget // _MOST_GRID_STEPS))
            self.prices = np.maximum(self.prices, is_amount / _MOST_GRID_STEPS * self.budget)

    def of(self, mdp: MDP) -> "ActionSpace":
        """The same steps, in another MDP with the same actions and costs."""
        space = copy.copy(self)
        space.mdp = mdp
        return space

    def relaxed(self) -> "ActionSpace":
        """The same without any bounds on derived columns, so that `most` misses no amount."""
        allowed = getattr(self.mdp.layout_of("allowed"), "relaxed", None)
        return self.of(replace(self.mdp, allowed=allowed)) if allowed else self

    # Steps and their numbers

    def number(self, action: ActionIds | int, units: Units) -> StepIds:
        """The number of the step that takes exactly so many units. An amount's is off the grid."""
        off_grid = len(self.action) + action + len(self.up_to) * (units - 1)
        return np.where(self.is_amount[action], off_grid, self.action.searchsorted(action))

    def parts(self, step: StepIds) -> tuple[ActionIds, Units]:
        """Each step's action, and its units."""
        is_on_grid = step < len(self.action)
        further_units, off_grid_action = np.divmod(step - len(self.action), len(self.up_to))
        grid_step = np.minimum(step, len(self.action) - 1)
        action = np.where(is_on_grid, self.action[grid_step], off_grid_action)
        units = np.where(is_on_grid, self.units[grid_step], further_units + 1)
        return action, units

    def named(self, action: int, units: Any) -> Step:
        """A step as the MDP's functions take it, and as a plan shows it."""
        name = self.mdp.actions[action]
        return (name, units) if self.is_amount[action] else name

    def grid(self) -> list[Step]:
        """Each step on the grid, as a plan shows it."""
        return list(map(self.named, self.action.tolist(), self.units.tolist()))

    def best_by_action(self, values: Array) -> Array:
        """From (n, steps on the grid) to (n, actions): the largest value, ignoring NaN."""
        first_steps = self.action.searchsorted(np.arange(len(self.up_to)))
        return np.fmax.reduceat(values, first_steps, axis=1)

    # Costs and budgets

    def integer_budget(self, budget: float) -> int:
        """A user's budget in integer cost units."""
        cheapest = self.unit_prices[~self.is_amount].min(initial=math.inf)
        if budget < math.inf and float(f"{budget / cheapest:.14g}") > MOST_STEPS:
            raise ValueError(
                f"A budget of {budget:g} buys the cheapest action {budget / cheapest:.0f} times; "
                f"the limit is {MOST_STEPS}. Use larger steps or a smaller budget."
            )
        return self.cost_units.of_budget(budget)

    def cost(self, step: StepIds) -> IntegerCosts:
        return self._of_steps(step, self.costs, self._unit_costs)

    def price(self, step: StepIds) -> Costs:
        return self._of_steps(step, self.prices, self.unit_prices)

    def _of_steps(self, step: StepIds, on_grid: Array, for_one_unit: Array) -> Array:
        if not self.has_amounts:
            return on_grid.take(step)
        action, units = self.parts(step)
        is_on_grid = step < len(on_grid)
        return np.where(is_on_grid, on_grid.take(step, mode="clip"), units * for_one_unit[action])

    def affordable(self, budget_left: IntegerCosts) -> Units:
        """(..., actions): the most units of each action that `budget_left` pays for."""
        paid_for = np.minimum(budget_left[..., None] // self._unit_costs, self.up_to)
        return np.where(budget_left[..., None] == UNLIMITED, self.up_to, paid_for)

    def left_after(self, budget_left: IntegerCosts, units: Units) -> IntegerCosts:
        """What is left after so many units, (n, actions), or -1. Each alone must be affordable."""
        for action_units, unit_cost in zip(units.T, self._unit_costs, strict=True):
            budget_left = np.maximum(spend(budget_left, action_units * unit_cost), -1)
        return budget_left

    # Taking amounts

    def most(self, states: States, action: int, wish: Units) -> Units:
        """The most units, up to `wish`, that are allowed. It supposes that fewer then are too.

        This is a binary search. It tries the whole wish first and one unit second, since those
        settle most cases.
        """
        known_allowed = np.zeros_like(wish)
        at_most = wish.copy()
        probe = wish
        while True:
            unsettled = np.flatnonzero(known_allowed < at_most)
            if not len(unsettled):
                return known_allowed
            is_allowed = self.mdp.may_take(states[unsettled], self.named(action, probe[unsettled]))
            passed = unsettled[is_allowed]
            failed = unsettled[~is_allowed]
            known_allowed[passed] = probe[passed]
            at_most[failed] = probe[failed] - 1
            probe = np.where(known_allowed > 0, (known_allowed + at_most + 1) // 2, 1)

    def as_taken(self, states: States, step: StepIds) -> StepIds:
        """Each step, with any amount cut to what its state allows. NONE if that is nothing."""
        action, units = self.parts(step)
        for amount in np.flatnonzero(self.is_amount).tolist():
            takes_it = action == amount
            units[takes_it] = self.most(states[takes_it], amount, units[takes_it])
        return np.where(units > 0, self.number(action, units), NONE)

    def advance(self, states: States, action: int, units: Units) -> States:
        """The states after an allowed step, if it succeeds."""
        _, on_success = self.mdp.outcomes_of(states, self.named(action, units))[0]
        return on_success

    def play(
        self, states: States, wishes: Units, budget_left: IntegerCosts, order: ActionIds
    ) -> tuple[States, Units]:
        """Take each action in this order, as far as it is wished for, allowed and affordable.

        `wishes` is (states, actions). Returns the last states, and the units that were taken.
        """
        states = states.copy()
        taken = np.zeros_like(wishes)
        for action in order:
            steps = 1 if self.is_amount[action] else wishes[:, action].max()
            for _ in range(steps):
                wish = wishes[:, action] - taken[:, action]
                units, budget_left = self.take(states, budget_left, action, wish)
                taken[:, action] += units
        return states, taken

    def take(
        self, states: States, budget_left: IntegerCosts, action: int, wish: Units
    ) -> tuple[Units, IntegerCosts]:
        """Move `states`, in place, by one step of at most `wish` units.

        Returns the units that were taken, and the budget that is left.
        """
        affordable = np.minimum(wish, self.affordable(budget_left)[:, action])
        units = self.most(states, action, affordable)
        moving = np.flatnonzero(units)
        if len(moving):
            states[moving] = self.advance(states[moving], action, units[moving])
        return units, spend(budget_left, units * self._unit_costs[action])


def spaced(most: int, count: int) -> list[int]:
    """Up to `count` whole numbers, evenly spaced up to `most`. Each is rounded up."""
    return sorted({(int(most) * number + count - 1) // count for number in range(1, count + 1)})
