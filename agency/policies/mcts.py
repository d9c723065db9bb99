"""Monte Carlo tree search for Eq. 3, when only a few of the reachable rows can be scored.

    pi* = argmax over policies pi of  E[D(s_final)],  s_final ~ H_pi(s)           (Eq. 3)

H_pi(s) is where a person ends up who starts at s and follows pi, and D is the model. The search
grows a tree from s by *trials*. A trial takes four steps, and its path is called a *line*:

    select    walk down the tree, preferring the actions with the highest values;
    expand    choose a node on that line, and a new action by which to leave it;
    roll out  take that action and play on to an ending, adding every node to the tree;
    back up   carry the model's score of the ending to the root, by Bellman's equation.

This differs from the textbook's UCT in three ways. A node's value is the best that is known below
it, and not an average. Selection draws by a softmax of those values, so there are no visit counts.
And a roll-out is not random: it reuses most of the selected line.

A model is far cheaper to call once with many rows than often with one. So the trials run in
*waves*: many for each person, side by side in arrays, with one call to the model for each wave.
`_waves.py` has their timetable, and `_search_tree.py` keeps the values.

Softmax selection with these back-ups is Boltzmann Tree Search (Painter and others, 2023). The
back-up over chance is the partial Bellman back-up of Keller and Helmert (2013).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agency._checks import check_count
from agency._engine.groups import Limits
from agency._engine.problem import STOP, Choose, Problem, either
from agency._engine.tree import Tree
from agency._engine.walk import RowLimitedWalk, cheapest_is_enough
from agency._engine.ways_in import ways_in
from agency._keys import Array, distinct
from agency.policies._search_tree import SearchTree
from agency.policies._waves import Wave, waves
from agency.policies.exact import solve
from agency.policy import Policy

# The settings of the search were chosen on other seeds than those that we report.
_DROP = 0.7  # the share of trials that leave out a step of the old line, to make room for the new
_TRIM = 0.1  # the share that add no step and only leave steps out, which is called trimming
# A *habit* is an action and a number of uses that has done well in any line of this person's.
_HABIT = 0.3  # the share of trials that take their new action from a habit
_HABIT_TEMPERATURE = 0.3  # stays warm, because a habit's record is only a hint
_ROWS_A_GROUP = 250_000  # over all who are searched for at once; this bounds the tree's memory
_WALKS_HELD = 2  # the states of a walk that did not fit are still in memory during the next
_SURE = 1e-12  # a chance so near to 1 differs from it by rounding
_ROWS_A_MEGABYTE = 100  # many queries need a large tree, and are not refused for that


@dataclass(frozen=True)
class MCTS(Policy):
    """Monte Carlo tree search, which plans with at most `queries` distinct rows for each person.

    With `prove`, a person whose reachable rows all fit in that number is solved exactly and
    marked `proven`. With `prove=False` the search always runs, and proves nothing. Under chance,
    working out the advice's expected score can take further rows.

    >>> import agency as ag
    >>> from agency.studies import toys
    >>> search = MCTS(queries=50, prove=False)
    >>> ag.advise(toys.line(), toys.LINE_START, budget=4, policy=search)["plan"][0]
    ('right', 'right', 'right', 'right')
    """

    queries: int = 1000
    prove: bool = True

    def __post_init__(self) -> None:
        check_count("queries", self.queries)
        if not isinstance(self.prove, bool | np.bool_):
            raise TypeError(f"prove must be True or False, not {self.prove!r}.")

    def _rows_to_prove(self) -> int:
        return self.queries

    def limits(self) -> Limits:
        megabytes = max(Limits().usual_megabytes, self.queries / _ROWS_A_MEGABYTE)
        return Limits(max(1, _ROWS_A_GROUP // self.queries), most_megabytes=megabytes)

    def _solve(self, problem: Problem) -> tuple[Choose, Array]:
        """The optimal policy where it can be had, and who is thereby in no need of a search."""
        rows = self._rows_to_prove()
        # If the proof fails, at least half of the queries must be left for the search.
        walk = RowLimitedWalk(Tree(problem, richest_only=cheapest_is_enough(problem)), rows)
        exact = solve(problem, walk, rows - self.queries // 2)
        return exact, problem.proven

    def plan(self, problem: Problem) -> Choose:
        if not self.prove:
            return search(problem, np.full(len(problem.people), self.queries), self.queries)
        exact, served = self._solve(problem)
        if served.all():
            return exact
        limit = np.minimum(problem.queries.counts + self.queries, self._rows_to_prove())
        return either(served, exact, search(problem, limit, self.queries))


@dataclass(frozen=True)
class Default(MCTS):
    """What `policy=None` means: exact up to 20,000 rows a person, and a search beyond that."""

    queries: int = 2000

    def _rows_to_prove(self) -> int:
        return 20_000

    def _solve(self, problem: Problem) -> tuple[Choose, Array]:
        rows, megabytes = self._rows_to_prove(), self.limits().most_megabytes
        if problem.is_unlimited:
            return ways_in(problem, rows, megabytes)[0], np.ones(len(problem.people), bool)
        exact, served = super()._solve(problem)
        if served.all() or problem.reach is None or not problem.mdp.can_stop:
            return exact, served
        if cheapest_is_enough(problem):  # the walk has already tried the cheapest plans first
            return exact, served
        solved = served.copy()
        nearby, chance = ways_in(problem, rows - self.queries, megabytes / _WALKS_HELD)
        return either(solved, exact, nearby), problem.proven | (chance > 1 - _SURE)


class Style(NamedTuple):
    """How far `expand` strays from the selected line. The first three are shares of trials."""

    at_root: float  # expand the root, which frees the whole budget for the new action
    every_use: float  # leave out every later use of the dropped step's action as well
    backwards: float  # replay the tail backwards, so that the budget cuts off its other end
    shortness: float  # at 1 every length of run is as likely; higher favours short runs


# Without chance, a plan is mostly a basket of steps in any order, so bold changes pay. Under
# chance it is a tree of branches, each of which has to be mended in its own place.
_BOLD = Style(at_root=0.8, every_use=1, backwards=0.5, shortness=1)
_GENTLE = Style(at_root=0.3, every_use=0.5, backwards=0, shortness=1.5)


class Line(NamedTuple):
    """Where each trial went, as arrays of (steps, trials).

    STOP stands for no move at that step, and other moves may follow it. `nodes[-1]` is the ending.
    """

    nodes: Array
    actions: Array


def search(problem: Problem, limit: Array, queries: int) -> Choose:
    """The best policy found for each unproven person, who may be charged up to `limit` rows."""
    tree = SearchTree(problem)
    for wave in waves(tree, limit, queries):
        line = select(tree, wave)
        head, plan = expand(tree, wave, line)
        line = roll_out(tree, wave, head, plan)
        tree.score(line.nodes, wave.limit)
        back_up(tree, wave, line)
    return tree.policy()


def select(tree: SearchTree, wave: Wave) -> Line:
    """From the root, draw each action by a softmax of its value, until STOP or a new node."""
    nodes: list[Array] = []
    actions: list[Array] = []
    node, going = tree.roots[wave.person], np.arange(len(wave.person))
    while len(going):
        going = going[tree.has_value(node[going])]
        action, (choice, chance) = (
            np.full(len(node), STOP),
            wave.luck("select", len(nodes), count=2),
        )
        action[going] = tree.draw_action(node[going], wave.temperature, choice[going])
        nodes.append(node.copy())
        actions.append(action)
        going = going[action[going] != STOP]
        node[going] = tree.draw_child(node[going], action[going], chance[going])
    return Line(np.array(nodes), np.array(actions))


def expand(tree: SearchTree, wave: Wave, line: Line) -> tuple[Line, Array]:
    """Cut each line at one of its nodes. Returns the *head* before it, and a plan from there.

    The plan is a *run* of one new action, then the *tail* of the old line, and then a random
    action for whatever budget is left. The line A B A, cut after its first step and with B left
    out, gives the head A and a plan such as C C, A, D D D. Keeping the tail lets a trial change
    an early step, and still be judged on a good ending.
    """
    style = _BOLD if tree.problem.mdp.outcomes == 1 else _GENTLE
    where, at_root, trim, filler = wave.luck("expand", count=4)
    length = (line.actions != STOP).sum(axis=0)
    # One step of the line is picked. It is the one to leave out and, unless the root is, the cut.
    picked = (where * (length + (tree.steps_left(line.nodes[-1]) > 0))).astype(int)
    cut = np.where(at_root < style.at_root, 0, picked)
    cut = np.where(tree.has_value(line.nodes[-1]), cut, length)  # a new node always comes first
    node = line.nodes[cut, np.arange(len(cut))]
    in_head = np.arange(len(line.nodes))[:, None] < cut
    head = Line(np.where(in_head, line.nodes, node), np.where(in_head, line.actions, STOP))

    adds = ((trim >= _TRIM) & (not wave.trimming)) | (not tree.problem.mdp.can_stop)
    action, repeats = _new_run(tree, wave, style, line, node)
    room = np.arange(tree.steps_left(node).max())[:, None]
    run = np.where(adds & (room < repeats), action, STOP)
    tail = _tail(wave, style, np.where(in_head, STOP, line.actions), picked)
    rest = np.where(adds, (filler * tree.actions).astype(int), STOP)
    return head, np.vstack([run, tail, np.broadcast_to(rest, run.shape)])


def _new_run(
    tree: SearchTree, wave: Wave, style: Style, line: Line, node: Array
) -> tuple[Array, Array]:
    """An action for each trial, and how often to repeat it. Many rewards take several steps."""
    which, length, is_habit, habit = wave.luck("run", count=4)
    action = (which * tree.actions).astype(int)
    affordable = tree.left[node] // tree.graph.costs[action]
    repeats = 1 + (length**style.shortness * affordable).astype(int)
    favourite, uses = tree.draw_habit(wave.person, _HABIT_TEMPERATURE, habit)
    lacking = uses - (line.actions == favourite).sum(axis=0)
    by_habit = (is_habit < _HABIT) & (lacking > 0)
    return np.where(by_habit, favourite, action), np.where(by_habit, lacking, repeats)


def _tail(wave: Wave, style: Style, actions: Array, dropped: Array) -> Array:
    """The old line's actions after the cut, usually without the step at position `dropped`."""
    drop, every_use, backwards = wave.luck("tail", count=3)
    the_step = np.arange(len(actions))[:, None] == dropped
    its_action = actions == actions[dropped, np.arange(len(dropped))]
    left_out = (drop < _DROP) & np.where(every_use < style.every_use, its_action, the_step)
    tail = np.where(left_out, STOP, actions)
    return np.where((backwards < style.backwards) & (not wave.trimming), tail[::-1], tail)


def roll_out(tree: SearchTree, wave: Wave, head: Line, plan: Array) -> Line:
    """Play the plan on from the head's last node, and add the nodes on the way to the tree.

    Where a step is too dear or not allowed, the trial skips to the next action in its plan or,
    in a wave that *improvises*, takes any allowed action in its place.
    """
    node, nodes, actions = head.nodes[-1].copy(), [*head.nodes[:-1]], [*head.actions[:-1]]
    going, at = np.arange(len(node)), np.zeros(len(node), int)
    plan, next_run = _packed(plan)
    while len(
        going := going[(plan[at[going], going] != STOP) & (tree.steps_left(node[going]) > 0)]
    ):
        choice, chance = wave.luck("roll out", len(nodes), count=2)
        action, wish = np.full(len(node), STOP), plan[at[going], going]
        if wave.improvising:
            wish = tree.or_any_allowed(node[going], wish, choice[going])
        action[going] = tree.try_action(node[going], wish)
        nodes.append(node.copy())
        actions.append(action)
        moved = np.flatnonzero(action != STOP)
        node[moved] = tree.draw_child(node[moved], action[moved], chance[moved])
        at[going] = np.where(action[going] == STOP, next_run[at[going], going], at[going] + 1)
    return Line(np.array([*nodes, node]), np.array([*actions, np.full(len(node), STOP)]))


def _packed(plan: Array) -> tuple[Array, Array]:
    """The plans with their gaps closed, and for each step, where the next run starts."""
    steps, lengths = plan.T[plan.T != STOP], (plan != STOP).sum(axis=0)
    plan = np.full((lengths.max() + 1, plan.shape[1]), STOP)
    plan.T[np.arange(len(plan)) < lengths[:, None]] = steps
    ends = np.where(plan[1:] != plan[:-1], np.arange(1, len(plan))[:, None], len(plan) - 1)
    return plan, np.minimum.accumulate(ends[::-1])[::-1]


def back_up(tree: SearchTree, wave: Wave, line: Line) -> None:
    """From the ending to the root: the expectation over chance, then the maximum over actions."""
    tree.update_values(line.nodes[-1])
    for node, action in zip(line.nodes[::-1], line.actions[::-1], strict=True):
        moves = (node * tree.actions + action)[action != STOP]
        node, action = np.divmod(distinct(moves), tree.actions)
        tree.q[node, action] = tree.expected(tree.value, node, action)
        tree.update_values(node)
    tree.record_habits(wave.person, line.actions, tree.q[line.nodes[-1], STOP])
