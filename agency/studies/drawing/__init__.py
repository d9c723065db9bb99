"""The pictures that single notebooks need.

cases             one person's paths
household_plots   a household's months
"""
