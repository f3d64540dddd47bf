"""This package reads runs, users' tables and published scores into one form, the cell.

A cell is one trained agent's score on one task, level and variant. Start reading at `cells.py`,
which defines it, and then `loading.py`, which picks each source's reader.
"""
