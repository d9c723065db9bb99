"""What the notebooks measure.

spread           repeats an experiment over fits and cores, and sums it up
explanations     advice from SHAP and from reasons, over `applicants`, and from nearer LIME
planner_needed   where a search is needed, against `simpler_rules`
outlast          plans that are made for one model, and judged on another
improvement      plans that are replayed where the true outcome is known
verdicts         the poster's claims, tested on the saved tables
"""
