"""This package turns episodes into scores, and scores into tables, figures and a leaderboard.

`sources` reads everything into cells, and `scores` pools those into one table of scores. Every
output shows rows of that table. Start reading at `scores/table.py`.
"""
