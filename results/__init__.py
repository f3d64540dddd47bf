"""This package turns episodes into scores, and scores into tables, figures and a leaderboard.

`sources` reads everything into cells: a cell is one trained agent's score on one task, level and
variant. `scores` pools those into one table of scores, and every output shows rows of that table.
Start reading at `scores/table.py`.
"""
