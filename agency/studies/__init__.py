"""The paper's studies. A module may import only from its own group and the groups above it.

Building blocks
    data/            public data sets and saved result tables
    parameters       checks of a notebook's parameters
    classifiers/     the models that are fitted to the data sets
    instance         an MDP with the people to advise, as an experiment takes them

Environments: each has its people, their actions and, in most cases, a model
    german           German credit: loan applicants
    adult            the Adult census: who earns a high income
    compas           COMPAS: the risk of violent recidivism
    cards/           credit card holders, with transition probabilities learned from their records
    credit/          a stand-in credit score, as a questionnaire
    household        the same score, for a household that acts month by month
    express_entry    Canada's points for immigration, with synthetic candidates
    known_outcomes   causal models in which the true outcome is known
    action_counts    synthetic scores for the theory
    toys             the line and the grid of Figures 1 and 2, and a sum of random rules
    example          the three people whom the manual's examples share

Experiments: only these may use the engine
    advice_map       every kind of advice, compared over data sets and models
    experiments/     the other measurements

Presentation
    figures/         the paper's figures
    map_plots        the figures of `advice_map`
    paper            a notebook's parameters, claims, and saved figures and tables

Running
    reproduce/       the `agency reproduce` command, which runs the notebooks
"""
