"""What a model rewards over a population: who can gain, by which actions, and how reliably.

run          `audit`, which checks its arguments and takes the steps below
planning     plans for everyone, with the chosen policy and with simpler ones
tables       the smaller tables that sum up those plans
actions      the table of what the model makes of each action
groups       the tables that compare groups of people
checks       the table of whether the plans can be trusted
rivals       the second models on which the plans are tried
scales       checks that a second model's scores can be read as the audited model's are
results      holds the tables
findings     the sentences with which the report opens
report       `Report`, which shows the results as text, or as the page in `report.html`
pictures     the page's figures
formatting   numbers and tables as short text
"""
