"""The exact solver: the optimal policy of Eq. 3, by dynamic programming.

A *node* is a person in a state s with some budget b left. Its value is

    V(s, b) = max( R(s),  max over allowed a of  Q(s, b, a) )

    Q(s, b, a) = sum over s' of  T(s' | s, a) V(s', b - cost(a))

The first term counts only where the person may end at s. The optimal policy takes the action that
attains the maximum, or stops.

With no threshold, R(s) is the model's score D(s), as in Eq. 1. With a threshold, R(s) is 1 if s is
approved and otherwise 0, so V is the probability of approval. In both cases a tie goes to the lower
expected cost, which is how the cheapest recourse wins. `solve.Values` lists the ways to break ties.

    symbol          in the code
    (s, b)          a node: `nodes.state[node]` and `nodes.budget_left[node]`
    a               a step: `transitions.step`
    s'              a child: `transitions.child`, with a column for each outcome
    T(s' | s, a)    `graph.chances`, over which `nodes.expected` takes the mean
    R(s)            `terminal.goal`
    Q(s, b, a)      `q_values` in `solve.bellman`
    V(s, b)         `values.goal` in `solve.solve`
    pi*(s, b)       `best_step` in `solve.solve`

A *utility* is the model's score, negated if lower is better. A plan is *proven* if it is known to
be optimal. The solver takes three steps, and `prove` runs them:

    exhaustive    1. finds every node that a person can reach, the cheapest first
    prove         2. scores the nodes at which a plan can end
    solve         3. applies the recursion above, from the last nodes backwards

Read `solve.py` first. The other files serve special cases:

    sizes         sees early that a person has too many states, so that a proof is not begun
    known         solves the part of a problem that MCTS or beam search has scored
    steps_table   is the one fast path, for deterministic steps of equal cost
    regions       is branch and bound, for amounts that are declared monotone
    monotone      tests that declaration
"""
