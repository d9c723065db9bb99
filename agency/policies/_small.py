"""Find the people who can be solved exactly, by walking their graphs, which costs no query."""

import numpy as np

from agency._engine.graph import NONE
from agency._engine.problem import Problem
from agency._keys import Array, KeyTable, mix
from agency.policies._explored import Visits

_NODES_PER_ROW = 20  # how far to enumerate hidden state while checking whether all rows fit
_NODE_BYTES = 150  # what the walk's own tables hold for each


def prove_if_small(problem: Problem, people: Array, horizon: Array, most_rows: int) -> None:
    """Charge each person whose rows within `horizon` all fit, and mark them as proven."""
    graph = problem.graph
    # Root -> a budget known to be too large, which saves walking again for the next budget.
    too_large = graph.memo.setdefault(("too large", most_rows), {})
    hopeless = [too_large.get(root, np.inf) for root in problem.roots[people]]
    if not len(people := people[horizon[people] < hopeless]):
        return
    fresh, deepest = problem.queries.counts == 0, np.zeros(len(problem.people))
    visits, rows, needed = Visits(problem), KeyTable(), []
    row_count, node_count = problem.queries.counts.copy(), np.zeros(len(problem.people))
    fits = np.isin(problem.people, people)
    person, state, left = people, problem.roots[people], horizon[people]

    def need(person: Array, state: Array) -> None:
        keys = graph.row_keys(state)
        new = rows.add(mix(keys, person))[1]
        new = new[~problem.has_asked(person[new], state[new])]
        needed.append((person[new], keys[new]))
        row_count[:] += np.bincount(person[new], minlength=len(fits))
        fits[row_count > most_rows] = False

    visits.new(person, state, left)
    need(person, state)
    while len(person):
        arrivals, final = [], np.ones(len(person), bool)
        for action, cost in enumerate(graph.costs):
            who = np.flatnonzero(fits[person] & (cost <= left))
            children, _ = graph.step(state[who], action)
            who, child = who[np.nonzero(children != NONE)[0]], children[children != NONE]
            final[who] = False
            new = visits.new(person[who], child, left[who] - cost)
            who, child = who[new], child[new]
            arrivals.append((person[who], child, left[who] - cost))
            spent = horizon[person[who]] - left[who] + cost
            np.maximum.at(deepest, person[who], spent.astype(float))
            node_count += np.bincount(person[who], minlength=len(fits))
            fits[node_count > _NODES_PER_ROW * most_rows] = False
            graph.fullness(extra_bytes=_NODE_BYTES * int(node_count.sum()))
            if problem.mdp.can_stop:
                need(person[who], child)
        if not problem.mdp.can_stop:
            need(person[final & fits[person]], state[final & fits[person]])
        person, state, left = map(np.concatenate, zip(*arrivals, strict=True))
    for person, keys in needed:
        problem.queries.charge(person[fits[person]], keys[fits[person]])
    problem.proven |= fits
    if problem.mdp.can_stop:
        large = people[fresh[people] & ~fits[people]]
        too_large.update(zip(problem.roots[large], deepest[large], strict=True))
