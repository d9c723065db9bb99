"""The paper's studies, in four layers. Each may use only those that are listed before it.

    data/          the public tables, and the results that the notebooks have saved
    worlds/        people, actions and a model, joined into an MDP
    experiments/   what is measured in those worlds; only these may reach into the engine
    drawing/       the pictures that single notebooks need

`reproduce` is the command, and `running` runs the notebooks for it. `poster` picks the cells that
draw the poster's figures, and `parameters` checks a notebook's parameters. The other modules here
are those that the manual shows, and each belongs to one of the layers:

    german         data: loans, with the actions that their applicants can take
    toys           worlds: Figures 1 and 2, and a made-up score
    example        worlds: the people that the manual's examples share
    credit         worlds: the stand-in credit score, as a questionnaire
    advice_map     experiments: every kind of advice, on several data sets and models
    paper          drawing: a notebook's parameters, claims and saved figures
    figures        drawing: the statistical figures
    map_plots      drawing: the map of advice
"""
