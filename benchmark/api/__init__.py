"""These are the functions behind the commands. A command parses its flags, calls one, and prints.

Each is exported from `vigen`. Start with `tables.py`, which holds `vigen.scores`.
`vigen.evaluate` lives with the evaluation, in `evaluation/api.py`.
"""
