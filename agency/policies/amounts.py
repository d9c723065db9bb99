"""A search for good amounts, where there are too many to try them all.

A *trial* is a number of units of each sure action. Each *wave* of trials is drawn around the best
so far, and nearer to them than the last was. Once a way in is known, trials must cost less.

A try that may fail is a *fork*: the best amounts depend on how it goes. So the search runs from
the start and from each outcome of a fork, and Bellman's equation then picks the tries worth making.
"""

from typing import NamedTuple

import numpy as np

from agency._util.arrays import Array, first_of_each, rank_within
from agency._util.keys import mix, uniform
from agency.engine.action_space import ActionSpace
from agency.engine.exact.known import best_policy
from agency.engine.graph import NONE
from agency.engine.nodes import Nodes, Transitions
from agency.engine.problem import STOP, Choose, Problem, Solution
from agency.policies.base import Policy

_TRIALS, _KEPT = 256, 40  # from one place in a wave, and the best of them to draw the next around
# Each wave's spread, as a share of what a person can take. The first eight roam everywhere.
_ROAMING = 2
_SPREADS = [*[_ROAMING] * 8, *np.geomspace(1.5, 0.01, 12)]
_CHANGED = 0.7  # the chance that a trial changes each amount
_ANY_SCALE = 0.25  # the share of roaming trials that are as likely to move by tens as by thousands
_LEAST_SPREAD = 1.5  # units
_MOST_PLACES, _TRIES_AHEAD = 8, 3  # to search from for one person; tries before any amount


class Trials(NamedTuple):
    """The best trials from each place, the best first."""

    units: Array  # (places, trials, actions)
    utility: Array  # (places, trials)
    order: Array  # (places, trials, actions): the actions as they are taken


def search_amounts(problem: Problem, on_grid: Policy) -> Solution:
    """`on_grid` gives a rough plan, with the ordinary actions. The waves settle the amounts."""
    if not problem.mdp.can_stop:  # a trial would have to fill the whole budget
        return on_grid.plan(problem)
    nodes = Nodes(problem)
    roots, only_amounts = nodes.add_roots(), problem.space.is_amount.all()
    rough = [] if only_amounts else _steps_of(nodes, on_grid.plan(problem).choose)
    gambles = _gambles(nodes, roots)
    place = _places(nodes, roots, rough, gambles)
    best = _searched(nodes, place, _first_trials(nodes, place, rough))
    # A trial that came from the rough plan has no order, and its steps are there already.
    layers = [*rough, *gambles, *nodes.follow(place, best.units[:, 0], best.order[:, 0])]
    utility = problem.ask(*nodes.situations(np.arange(len(nodes)))[:2])
    return Solution(best_policy(nodes, layers, utility))


def search_step_values(problem: Problem, on_grid: Policy) -> Array:
    """The same for `Policy.first_step_values`, with a search for each first action."""
    values, nodes = on_grid.first_step_values(problem), Nodes(problem)
    roots = nodes.add_roots()
    for action in np.flatnonzero(_is_sure(problem.space) & problem.mdp.can_stop).tolist():
        none = _first_trials(nodes, roots, [])
        best = _searched(nodes, roots, none._replace(utility=none.utility - np.inf), action)
        found = np.where(best.units[:, 0, action] > 0, best.utility[:, 0], np.nan)
        values[:, action] = np.fmax(values[:, action], found)
    return values


def _is_sure(space: ActionSpace) -> Array:
    return np.array([not space.mdp.terms[name].can_fail for name in space.mdp.actions])


def _steps_of(nodes: Nodes, choose: Choose) -> list[Transitions]:
    """Every step that this policy takes, whatever chance does."""
    layers, node = [], np.arange(len(nodes))
    while len(node):
        step, known = choose(*nodes.situations(node)), len(nodes)
        layers.append(nodes.grow(node[step > STOP], step[step > STOP]))
        node = np.arange(known, len(nodes))
    return layers


def _gambles(nodes: Nodes, node: Array) -> list[Transitions]:
    """Tries that come before all else, as they usually should: a person then knows more."""
    layers, risky = [], np.flatnonzero(~_is_sure(nodes.graph.space)[nodes.graph.space.action])
    for _ in range(_TRIES_AHEAD if len(risky) else 0):
        layers.append(nodes.grow(node.repeat(len(risky)), np.tile(risky, len(node))))
        node = _first_few(nodes, _forked(layers[-1:]))
    return layers


def _forked(layers: list[Transitions]) -> Array:
    """The outcomes of those steps that have more than one."""
    outcomes = [own.child[(own.child[:, 1:] != NONE).any(axis=1)].ravel() for own in layers]
    return np.concatenate([np.zeros(0, int), *outcomes])


def _first_few(nodes: Nodes, node: Array) -> Array:
    node = node[first_of_each(node)[1]]
    node = node[np.argsort(nodes.person[node], kind="stable")]
    return node[rank_within(nodes.person[node]) < _MOST_PLACES]


def _places(nodes: Nodes, roots: Array, *sources: list[Transitions]) -> Array:
    """Where to search from: the start, and then the forks of each source by turns."""
    forks = [_first_few(nodes, _forked(layers)) for layers in sources]
    turn = np.concatenate([rank_within(nodes.person[own]) for own in forks])
    by_turns = np.concatenate(forks)[np.argsort(turn, kind="stable")]
    return _first_few(nodes, np.append(roots, by_turns))


def _first_trials(nodes: Nodes, place: Array, rough: list[Transitions]) -> Trials:
    """Doing nothing, and the sure steps that the rough policy takes from each place."""
    space, terminal = nodes.graph.space, np.arange(len(nodes))
    units = np.zeros((len(nodes), len(space.up_to)), int)
    for parent, step, child in reversed(rough):
        action, size = space.parts(step)
        units[parent], terminal[parent] = units[child[:, 0]], terminal[child[:, 0]]
        units[parent, action] += size
    # The rough plan is a hint. Its score is known only if none of its steps can fail.
    is_sure = ~units[place][:, ~_is_sure(space)].any(axis=1)
    ends = np.column_stack([place, terminal[place]])
    utility = nodes.problem.ask(*nodes.situations(ends.ravel())[:2]).reshape(-1, 2)
    utility[~is_sure, 1] = -np.inf
    units = np.stack([0 * units[place], units[place] * _is_sure(space)], axis=1)
    return Trials(units, utility, np.full(units.shape, NONE))


def _searched(nodes: Nodes, place: Array, best: Trials, first: int = NONE) -> Trials:
    """`first` is an action that every trial must start with."""
    problem, space = nodes.problem, nodes.graph.space
    person, state, budget_left = nodes.situations(place)
    states, who = nodes.graph.states[state], np.arange(len(place)).repeat(_TRIALS)
    tops = space.affordable(budget_left)
    for action in np.flatnonzero(space.is_amount).tolist():  # a bound may be far short of `up_to`
        most = space.most(states, action, tops[:, action])
        tops[:, action] = np.where(most > 0, most, tops[:, action])
    for wave, spread in enumerate(_SPREADS):
        ceiling = np.minimum(budget_left, space.cost_units.covering(_cheapest_way(problem, best)))
        keys = mix(problem.seeds[person[who]], wave, rank_within(who))
        spreads = spread * np.minimum(tops, space.affordable(ceiling))[who]
        wishes = _drawn(space, best.units, who, spreads, keys, roams=spread == _ROAMING)
        order = np.argsort(uniform(mix(problem.seed, wave), len(space.up_to))[0])
        order = order[np.argsort(order != first, kind="stable")]
        ends, taken = space.play(states[who], wishes * _is_sure(space), ceiling[who], order)
        utility = problem.sign * problem.queries.of_rows(person[who], problem.mdp.observe(ends))[0]
        if first != NONE:
            utility[taken[:, first] == 0] = -np.inf
        taken = taken.reshape(len(place), _TRIALS, -1)
        new = taken, utility.reshape(-1, _TRIALS), np.broadcast_to(order, taken.shape)
        best = _fittest(problem, Trials(*map(np.hstack, zip(best, new, strict=True))))
    return best


def _cheapest_way(problem: Problem, trials: Trials) -> Array:
    cost = trials.units @ problem.space.unit_prices
    return np.where(problem.is_approved(trials.utility), cost, np.inf).min(axis=1)


@np.errstate(invalid="ignore")
def _fittest(problem: Problem, trials: Trials) -> Trials:
    """The cheapest way in first, and then the best scores among the trials that cost less."""
    cost = trials.units @ problem.space.unit_prices
    top = trials.utility.max(axis=1, keepdims=True)
    merit = np.where(problem.outscores(top, trials.utility), trials.utility, top)
    merit[problem.is_approved(trials.utility)] = np.inf
    merit[cost > _cheapest_way(problem, trials)[:, None]] = -np.inf
    kept = np.arange(len(cost))[:, None], np.lexsort((cost, -merit))[:, :_KEPT]
    return Trials(*(column[kept] for column in trials))


def _drawn(
    space: ActionSpace, units: Array, who: Array, spreads: Array, keys: Array, roams: bool
) -> Array:
    """A wish near one of the kept trials, of which the better ones are likelier."""
    pick, size, any_scale = uniform(keys, 3).T[:, :, None]
    shift, changes = (uniform(mix(keys, part), len(space.up_to)) for part in range(2))
    odds = np.where(space.is_amount, _CHANGED, 1 / (1 + np.sum(~space.is_amount)))
    radius = np.where(any_scale < _ANY_SCALE * roams, spreads**size, spreads * size)
    around = units[who, (pick[:, 0] ** 2 * units.shape[1]).astype(int)]
    moves = (changes < odds) * (2 * shift - 1) * np.maximum(radius, _LEAST_SPREAD)
    return np.rint(around + moves).clip(0).astype(int)
