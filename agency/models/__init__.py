"""Everything between a table of rows and their scores.

Querying a model:

    black_box        `BlackBox`, through which every query goes
    memory           the scores that a box keeps in memory
    store            its cache file
    metered          counts and limits its queries
    context          what the library tells a box about the call in progress

Checking its answers:

    scores           there is one finite number for each row
    labels           they are not class labels
    outputs          several outputs are probabilities, of which one is the score
    repeatability    a row always gets the same score
    batches          a score does not depend on the other rows of its batch

A model behind HTTP:

    remote           turns rows into requests, and responses into scores
    endpoint         sends the requests, with retries and a rate limit
    addresses        names a service without its credentials
    json_rows        rows as JSON, for a service and for the cache file

Reading a user's model:

    decisions        turns an estimator into a function from rows to scores
    classifiers      a classifier's score for one label, and its own decision
    networks         a torch module's score and gradient
    deciding         settings by which a model decides on something other than its score
    libraries        how each modelling library names its columns, and takes its rows
    wrappers         finds the estimators inside Pipelines and the like
    fitted_columns   which columns a model takes
    missing_columns  the error for columns that the table lacks, such as a constant or dummies
    arrays           the error for an estimator that takes only arrays

A library that follows scikit-learn needs no code here. Any other gets an entry in `libraries`, and
is then scored by its `predict`. If that can give labels or leave something out, add an error to
`deciding`.
"""
