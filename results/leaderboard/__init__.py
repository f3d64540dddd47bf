"""This package keeps a leaderboard whose every row can be recomputed from stored records.

Start reading at `board.py`, which has the rows and their file. `submission.py` adds rows,
`checking.py` recomputes them, and `display.py` and `page.py` show them.
"""
