"""The simulations of a Monte Carlo tree search for Eq. 3.

    pi* = argmax over policies pi of  E[D(s_final)],  s_final ~ H_pi(s)           (Eq. 3)

H_pi(s) is where a person ends up who starts at s and follows pi, and D is the model. The search
grows a tree from s by *simulations*. Each has four phases, and its path is called a *trajectory*:

    select    go down the tree, preferring the actions with the highest values;
    expand    choose a node on that trajectory, usually the root, and a new action to take there;
    roll out  take that action and play on to a terminal state, adding every node to the tree;
    back up   score the terminal state, and carry its reward to the root by Bellman's equation.

This differs from the textbook's UCT in three ways. A node's value is the best that is known below
it, and not an average. Selection draws by a softmax of those values, so there are no visit counts.
And a roll-out is not all random: it reuses most of the selected trajectory. So a simulation is a
mutation of a good plan, and the search works much like a local search that remembers every state.

The reward is the gain in score since the start, with a bonus for approval. It only steers the
search. The advice is the exact solver's best policy over the transitions that the search has tried.
With stochastic actions, `engine/exact/known.py` also joins up the states that it has scored.

A model is far cheaper to call once with many rows than often with one. So the simulations run in
*batches*: many for each person, side by side in arrays, with one call to the model for each batch.
`batches.py` has their schedule, and `tree.py` keeps the values. The first simulations are not drawn
at all: `opening.py` takes their plans from what-if curves. They share the first half of the
queries with any proof that was tried before the search, and failed.

Softmax selection with these back-ups is Boltzmann Tree Search (Painter and others, 2023). The
back-up over chance is the partial Bellman back-up of Keller and Helmert (2013).
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, Counts, Draws, Mask, NodeIds, StepIds, distinct
from agency.engine.graph import NONE
from agency.engine.problem import STOP, Problem
from agency.policies.mcts.batches import Batch, batches, opening_batch
from agency.policies.mcts.opening import first_plans, follow_curves
from agency.policies.mcts.plan_queue import PlanQueue
from agency.policies.mcts.tree import SearchTree

# How `expand` varies a trajectory. These probabilities were tuned on seeds that we do not report.
_CUT_AT_ROOT = 0.8  # which frees the whole budget for the new action
_DROP_AN_ACTION = 0.7  # of the old trajectory, to make room for the new one
_SWAP_ONE_STEP = 0.35  # for a person with queries to spare


class Trajectory(NamedTuple):
    """Where each simulation went. Both arrays are (steps, simulations).

    `actions[t]` leads from `nodes[t]` to `nodes[t + 1]`, and `nodes[-1]` is where it got to. STOP
    means that the simulation made no move at that step, and other moves may follow it.
    """

    nodes: NodeIds
    actions: StepIds

    def split(self, cut: Counts) -> tuple["Trajectory", StepIds]:
        """The *head*, which ends after `cut` steps, and the *tail*: the actions from there on."""
        in_head = np.arange(len(self.nodes))[:, None] < cut
        head_nodes = np.where(in_head, self.nodes, _at_step(self.nodes, cut))
        head = Trajectory(head_nodes, np.where(in_head, self.actions, STOP))
        tail = np.where(in_head, STOP, self.actions)
        return head, tail


def _at_step(values: Array, step: Counts) -> Array:
    """From (steps, simulations), each simulation's value at the step that is given for it."""
    return values[step, np.arange(len(step))]


def searched(problem: Problem, query_limit: Counts, queries: int) -> SearchTree:
    """The tree after a search of about so many `queries` a person.

    `query_limit` caps each person's total, which includes any queries made before the search.
    """
    tree = SearchTree(problem, queries)
    open_with_curves(tree, query_limit - queries / 2)
    for batch in batches(tree, query_limit):
        trajectory = select(tree, batch)
        head, plan = expand(tree, batch, trajectory)
        trajectory = roll_out(tree, batch, head, plan)
        back_up(tree, batch, trajectory)
    return tree


def open_with_curves(tree: SearchTree, query_limit: Counts) -> None:
    """Put the plans of simpler advice into the tree, so that the search has those to beat."""
    if tree.problem.mdp.can_stop:
        person, plans, can_unlock = first_plans(tree, query_limit)
        # A failed step would hide the action that it was to unlock.
        batch = opening_batch(tree, person, query_limit, always_succeeds=can_unlock)
        at_root = Trajectory(tree.roots[None, person], np.full((1, len(person)), STOP))
        back_up(tree, batch, roll_out(tree, batch, at_root, plans))
    # A fixed plan does not say what to do after a failure, and may stop where nobody is allowed to.
    # In those problems, we follow the `Curves` policy step by step.
    if not tree.problem.cheapest_is_enough:
        follow_curves(tree, query_limit)


def select(tree: SearchTree, batch: Batch) -> Trajectory:
    """From the root, draw each action by a softmax of its value, until STOP or a new node."""
    nodes: list[NodeIds] = []
    actions: list[StepIds] = []
    node = tree.roots[batch.person]
    going = np.arange(len(batch.person))  # the simulations that have not ended
    while len(going):
        going = going[tree.has_value(node[going])]
        action_draws, outcome_draws = batch.draws("select", len(nodes), count=2, among=going)
        chosen = tree.draw_action(node[going], batch.temperature[going], action_draws)
        action = np.full(len(node), STOP)
        action[going] = chosen
        nodes.append(node.copy())
        actions.append(action)

        moves = chosen != STOP
        going = going[moves]
        node[going] = tree.draw_child(node[going], chosen[moves], outcome_draws[moves])
    return Trajectory(np.array(nodes), np.array(actions))


def expand(tree: SearchTree, batch: Batch, trajectory: Trajectory) -> tuple[Trajectory, StepIds]:
    """Cut each trajectory at one of its nodes. Returns the head before it, and a plan from there.

    The plan is (steps, simulations), and has three parts:

        1. a new action, taken once or several times
        2. the tail of the old trajectory, usually with every use of one old action dropped
        3. a random filler action, for whatever budget is left

    For example, take the trajectory A B A B, cut it after its first step, and drop B. The head is
    A, and the plan could be C C, then A, then D D D. Keeping the tail lets a simulation change an
    early step, and still be judged on a good terminal state.

    Such plans have few different actions, so they soon repeat. A person with queries to spare
    therefore gets more varied plans: part 1 is shorter, part 3 is a mix such as D E F, and some
    simulations only swap one step for another.
    """
    step_draw, root_draw, drop_draw, action_draw, length_draw, filler_draw = batch.draws(
        "expand", count=6
    )
    # Pick one step, or the end if it has budget to spare. Cut just before it, or at the root.
    last_node = trajectory.nodes[-1]
    length = (trajectory.actions != STOP).sum(axis=0)
    has_budget_left = tree.useful_steps_left(last_node) > 0
    picked = (step_draw * (length + has_budget_left)).astype(int)
    cut = np.where(root_draw < _CUT_AT_ROOT, 0, picked)
    cut = np.where(tree.has_value(last_node), cut, length)  # a node with no value yet is played on
    head, tail = trajectory.split(cut)

    # A swap drops only the picked step. Otherwise its action may be dropped wherever it occurs.
    is_swap = batch.is_varied & (drop_draw < _SWAP_ONE_STEP)
    is_picked_step = np.arange(len(tail))[:, None] == picked
    is_picked_action = tail == _at_step(trajectory.actions, picked)
    is_dropped = np.where(is_swap, is_picked_step, is_picked_action & (drop_draw < _DROP_AN_ACTION))
    tail[is_dropped] = STOP
    if batch.is_trimming:
        return head, tail

    start = head.nodes[-1]
    most_steps = tree.useful_steps_left(start).max()
    length_draw = np.where(batch.is_varied, length_draw**2, length_draw)
    new_action = _repeated_action(tree, start, action_draw, length_draw, is_swap, most_steps)
    filler_draws = np.where(batch.is_varied, batch.draws("mix", count=most_steps), filler_draw)
    filler = (filler_draws * tree.action_count).astype(int)
    return head, np.vstack([new_action, tail, filler])


def _repeated_action(
    tree: SearchTree,
    start: NodeIds,
    action_draw: Draws,
    length_draw: Draws,
    only_once: Mask,
    most_steps: int,
) -> StepIds:
    """(most_steps, simulations): a random action, repeated for a random part of the budget."""
    action = (action_draw * tree.action_count).astype(int)
    affordable = tree.budget_left[start] // tree.graph.costs[action]
    further_repeats = np.where(only_once, 0, length_draw * affordable)
    return np.where(np.arange(most_steps)[:, None] <= further_repeats, action, STOP)


def roll_out(tree: SearchTree, batch: Batch, head: Trajectory, plan: StepIds) -> Trajectory:
    """Play the plan on from the head's last node, and add the nodes on the way to the tree.

    If an action is too expensive or not allowed, all of its uses are struck from the plan. In a
    batch that *improvises*, a random allowed action is taken in its place.
    """
    simulations = len(batch.person)
    nodes = [*head.nodes]
    actions = [*head.actions[:-1]]
    queue = PlanQueue(plan)
    going = np.arange(simulations)  # those with steps and budget left
    for step in count():
        node = nodes[-1].take(going)
        action = queue.peek(going)
        has_more = (action != STOP) & (tree.useful_steps_left(node) > 0)
        going = going[has_more]
        if not len(going):
            break
        node = node[has_more]
        action = action[has_more]
        queue.advance(going)
        if batch.is_improvising:
            [action_draws] = batch.draws("roll out", step, count=1, among=going)
            action = tree.or_any_allowed(node, action, action_draws)

        children = tree.try_action(node, action)
        is_allowed = children[:, 0] != NONE
        if not is_allowed.all():
            queue.strike(going[~is_allowed], action[~is_allowed])
        moved = going[is_allowed]
        if tree.problem.mdp.outcomes == 1:
            child = children[:, 0][is_allowed]
        else:
            _, outcome_draws = batch.draws("roll out", step, count=2, among=moved)
            outcome_draws[batch.always_succeeds[moved]] = 0  # success is the first outcome
            child = tree.draw_child(node[is_allowed], action[is_allowed], outcome_draws)

        actions.append(np.full(simulations, STOP))
        actions[-1][moved] = action[is_allowed]
        nodes.append(nodes[-1].copy())
        nodes[-1][moved] = child
    actions.append(np.full(simulations, STOP))
    return Trajectory(np.array(nodes), np.array(actions))


def back_up(tree: SearchTree, batch: Batch, trajectory: Trajectory) -> None:
    """Carry the end's reward to the root: the mean over outcomes, and then the best action."""
    # `always_succeeds` marks the opening plans of people who can unlock an action. Theirs are
    # scored whole and in order, so that queries do not run out before any plan's end is seen.
    tree.score(trajectory.nodes, batch.query_limit, has_priority=batch.always_succeeds)
    tree.update_values(trajectory.nodes[-1])
    for node, action in zip(trajectory.nodes[::-1], trajectory.actions[::-1], strict=True):
        moved = (action != STOP).nonzero()[0]
        # Many simulations share a move, which needs only one update.
        moves = distinct(node.take(moved) * tree.action_count + action.take(moved))
        tree.update_moves(*np.divmod(moves, tree.action_count))
