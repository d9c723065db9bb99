"""What a step does, remembered by the few numbers of a state on which that depends.

"Repay 500" reads and changes only the debt. So it does the same in every state with the same debt,
and the MDP need be asked only once for each. A batch of different steps then takes a few lookups,
in place of a call to the MDP for each action. Such a step is called *local*. Only an MDP from
`from_table` says which of its steps are.
"""

import numpy as np

from agency._util.arrays import Positions, StateIds, States, StepIds, distinct, grown
from agency._util.key_table import KeyTable
from agency._util.keys import mix, state_keys
from agency.engine.action_space import NONE, ActionSpace
from agency.engine.asking import ChanceTable, are_allowed, outcomes_of

_MOST_COLUMNS = 5  # a step that depends on more is seldom met twice in the same circumstances


class Effects:
    """Numbers the *effects*. An effect is a local step, with the values on which it depends.

    Attributes
    ----------
    is_local : (steps,) bool
    is_possible : (effects, outcomes) bool
        All false if the step is not allowed.
    chance_rows : (effects,)
        Rows of the `ChanceTable`.
    key_changes : (effects, outcomes)
        What each outcome adds to a state's key, so that a known next state is never built.
    """

    def __init__(self, space: ActionSpace, chances: ChanceTable) -> None:
        self._space = space
        self._chances = chances
        self._layout = space.mdp.layout_of("transition", "allowed", "end")
        self._listed = [self._columns_of(step) for step in range(len(space.action))]
        self.is_local = np.array([columns is not None for columns in self._listed])
        # Short lists are padded with repeats, so that all steps can be looked up together.
        lists = [columns or [0] for columns in self._listed]
        width = max(map(len, lists))
        self._columns = np.array([(columns * width)[:width] for columns in lists])
        self._step_keys = mix(np.arange(len(lists)))
        self._table = KeyTable()
        outcomes = space.mdp.outcomes
        self.is_possible = np.zeros((0, outcomes), bool)
        self.chance_rows = np.zeros(0, np.int32)
        self.key_changes = np.zeros((0, outcomes), np.uint64)
        self._new_values = np.zeros((0, outcomes, width))

    def find(self, states: States, ids: StateIds, steps: StepIds) -> Positions:
        """The effect of each step in the state `states[id]`, or NONE if the step is not local."""
        if not self.is_local.all():
            effects = np.full(len(ids), NONE)
            local = self.is_local.take(steps).nonzero()[0]
            if len(local):
                effects[local] = self._find_local(states, ids.take(local), steps.take(local))
            return effects
        return self._find_local(states, ids, steps)

    def apply(
        self, states: States, steps: StepIds, effects: Positions, outcomes: Positions
    ) -> None:
        """Turn each of these states, in place, into its next state."""
        values = self._new_values.reshape(-1, self._columns.shape[1])
        values = values.take(effects * self.is_possible.shape[1] + outcomes, axis=0)
        states.reshape(-1)[self._cells(states, np.arange(len(states)), steps)] = values

    def _cells(self, states: States, ids: StateIds, steps: StepIds) -> Positions:
        """(ids, columns): the flat positions in `states` on which each step depends."""
        return self._columns.take(steps, axis=0) + (ids * states.shape[1])[:, None]

    def _find_local(self, states: States, ids: StateIds, steps: StepIds) -> Positions:
        values = states.take(self._cells(states, ids, steps))
        effects, new = self._table.add(state_keys(values) + self._step_keys.take(steps))
        if not len(new):
            return effects
        new = new.take(steps.take(new).argsort(kind="stable"))
        self._work_out(effects.take(new), states.take(ids.take(new), axis=0), steps.take(new))
        for step in distinct(steps.take(new)).tolist():
            if self._columns_of(step) != self._listed[step]:  # a function has read another column
                self.is_local[step] = False
                effects[steps == step] = NONE
        return effects

    def _work_out(self, effects: Positions, states: States, steps: StepIds) -> None:
        """Ask the MDP about one example of each new effect. `steps` is sorted."""
        self.is_possible = grown(self.is_possible, self._table.size, False)
        self.chance_rows = grown(self.chance_rows, self._table.size, 0)
        self.key_changes = grown(self.key_changes, self._table.size, 0)
        self._new_values = grown(self._new_values, self._table.size, 0)
        allowed = are_allowed(self._space, states, steps)
        chances, cells, next_states = outcomes_of(self._space, states, steps, allowed)
        example, outcome = np.divmod(cells, chances.shape[1])
        places = effects.take(example), outcome
        self.is_possible[places] = True
        self.chance_rows[effects] = self._chances.add(chances)
        self.key_changes[places] = state_keys(next_states) - state_keys(states).take(example)
        columns = self._columns.take(steps.take(example), axis=0)
        self._new_values[places] = np.take_along_axis(next_states, columns, axis=1)

    def _columns_of(self, step: int) -> list[int] | None:
        if self._layout is None:
            return None
        columns = self._layout.columns_of(self._space.mdp.actions[self._space.action[step]])
        return columns if columns and len(columns) <= _MOST_COLUMNS else None
