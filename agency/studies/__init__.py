"""The paper's studies, in four kinds. Each kind may use only those that are listed before it.

Data
    sources                 fetches the public files, and checks them
    adult, german           two tables, each with the actions that its people can take
    _results                the tables that the notebooks have saved
Worlds, which join people, actions and a model into an MDP
    toys                    Figures 1 and 2, and two made-up scores
    compas, compas_network  recidivism, under a forest or a network
    credit, household       the stand-in credit score, as a questionnaire and month by month
    cards                   cardholders, with odds that are learned from their records
    outcome_worlds          causes, proxies and a true outcome, all made up
    _forest, _deployed      the models that are fitted to the tables, behind `_encoding`
Experiments
    spread                  repeats one over fits and cores, and sums it up
    explanations            advice from SHAP and from reasons, over `_applicants`
    advice_map              every kind of advice, on several data sets and models
    planner_needed          where a search is needed, against `_simpler_rules`
    outlast                 plans that are made for one model, and judged on another
    improvement             plans that are replayed where the true outcome is known
    verdicts                the poster's claims, tested on the saved tables
Drawing
    paper                   a notebook's parameters, claims and saved figures
    figures                 the statistical figures
    cases, small_search     one person's paths, and a search tree
    _three_cases            the figure on the front page
    map_plots, household_plots
"""
