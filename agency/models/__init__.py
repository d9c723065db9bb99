"""Everything between a table of rows and their scores.

black_box        `BlackBox`, through which every query goes, and `store`, its file
scores           the checks on what a model answers, and `labels`, a watch for class labels
batches          the check that a score does not depend on the other rows of its batch
remote           a model behind HTTP
decisions        turns an estimator or a network into a function from rows to scores
classifiers      a classifier's score for one label, and its own decision
outputs          picks the score from several outputs, and checks that they are probabilities
libraries        how each modelling library names its columns, and takes its rows
wrappers         finds the estimators inside Pipelines and the like
fitted_columns   which columns a model takes
missing_columns  the cure for columns that the table lacks, such as a constant or dummies
arrays           the cure for an estimator that takes only arrays
deciding         settings by which a model decides on something other than its score

A library that follows scikit-learn needs nothing. Any other gets an entry in `libraries`, and is
then scored by its `predict`. If that can give labels or leave something out, `deciding` refuses it.
"""
