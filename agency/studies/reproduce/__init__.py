"""The `agency reproduce` command, which runs the paper's notebooks.

command   reads the command line, and chooses the notebooks and their parameters
running   runs the notebooks in parallel, and collects what they write
poster    picks the cells that draw the poster's figures
"""

from agency.studies.reproduce.command import main

__all__ = ["main"]
