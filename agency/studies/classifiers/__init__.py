"""The scikit-learn classifiers that the studies fit to their tables.

encoding        turns a table's columns into standardised numbers
forest          a random forest that is fast on small calls
boosting        boosted trees that are fast to query
lender_models   cross-validated boosting, monotone boosting and a scorecard
"""
