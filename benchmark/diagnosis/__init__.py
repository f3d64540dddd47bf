"""Find out why an agent fails: which factor hurts, or which mismatch passes for a shift.

Start with `run.py`, which `vigen diagnose` calls. `ablations.py` plans the levels, `findings.py`
holds the scores, and `verdict.py`, `tables.py`, `figures.py` and `page.py` present them.
`several.py` compares several methods or seeds instead.

The clean scene is the training scene. A factor is one kind of change to it, such as light or
camera. A mismatch is an input unlike the one that the agent was trained on, such as flipped frames.
The floors are the scores of the `zero` and `random` agents.
"""
