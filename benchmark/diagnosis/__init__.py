"""Find out why an agent fails: which factor hurts, or which mismatch passes for a shift.

Start with `run.py`, which `vigen diagnose` calls. `ablations.py` plans the levels, `findings.py`
holds the scores, and `verdict.py`, `tables.py`, `figures.py` and `page.py` present them.
`several.py` compares several methods or seeds instead.
"""
