"""Runs the code that an error message recommends."""

import re

import numpy as np
import scipy.special
import torch
import xgboost


def cures(error, **names):
    """The value of each piece of code that the message puts in backticks."""
    modules = {"np": np, "scipy": scipy, "torch": torch, "xgboost": xgboost}
    return [eval(code, modules | names) for code in re.findall("`(.*?)`", str(error.value))]
