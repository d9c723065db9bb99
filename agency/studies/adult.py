"""Becker and Kohavi's Adult census table (UCI, doi:10.24432/C5XW20): who earns over $50,000?"""

import pandas as pd

import agency as ag
from agency.studies.data import sources

# By position in the file. Sex, race, family and country are not read.
_COLUMNS = {
    0: "age",
    1: "employer",
    4: "education",
    6: "occupation",
    10: "capital gain",
    11: "capital loss",
    12: "hours",
    14: "income",
}
# The census's codes in plain words. "?" and "Armed-Forces", which has nine people, are no choice.
OCCUPATIONS = {
    "Adm-clerical": "a clerk",
    "Craft-repair": "a craft worker",
    "Exec-managerial": "a manager",
    "Farming-fishing": "a farm worker",
    "Handlers-cleaners": "a labourer",
    "Machine-op-inspct": "a machine operator",
    "Other-service": "a service worker",
    "Priv-house-serv": "a domestic worker",
    "Prof-specialty": "a professional",
    "Protective-serv": "a police officer or guard",
    "Sales": "a sales worker",
    "Tech-support": "a technician",
    "Transport-moving": "a driver",
}
LABEL = "high income"
BOUNDS = {"education": (1, 16), "hours": (10, 80), "capital gain": (0, 99_999)}


def load() -> pd.DataFrame:
    """32,561 people. `education` is a level from 1 to 16, and `hours` are those of a week."""
    path = sources.fetch(sources.ADULT)
    raw = pd.read_csv(path, header=None, usecols=list(_COLUMNS), skipinitialspace=True)
    table = raw.rename(columns=_COLUMNS).astype({"employer": "category", "occupation": "category"})
    return table.drop(columns="income").assign(**{LABEL: table["income"] == ">50K"})


def actions(people: pd.DataFrame) -> list[ag.Action]:
    """Study, work more or less, invest, or take up another of these people's occupations."""
    levels = people["occupation"].astype("category").cat.categories
    held = [name for name in OCCUPATIONS if name in levels]
    return [
        ag.Action("study", add={"education": 1}),
        ag.Action("work 5 hours more", add={"hours": 5}),
        ag.Action("work 5 hours less", add={"hours": -5}),
        ag.Action("gain $1,000 from capital", add={"capital gain": 1000}),
        *(ag.Action(f"become {OCCUPATIONS[name]}", set={"occupation": name}) for name in held),
    ]
