"""A world joins people, their actions and a model into an MDP.

compas                   recidivism, under a forest
household                the stand-in credit score, month by month
cards                    cardholders, with odds that are learned from their records
express_entry            Canada's points for immigration, with made-up candidates
outcome_worlds           causes, proxies and a true outcome, all made up
counts                   made-up scores for the theory
tabulated                one person's options, in plain lists
fit                      an MDP with its people, as an experiment takes them
forest, boosting,        the models that are fitted to the tables, behind `encoding`
deployed
"""
