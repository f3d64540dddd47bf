"""This package keeps a leaderboard whose every row can be recomputed from stored records.

A row's records are the evaluation runs that its score came from, kept in a folder beside the file.
Start reading at `board.py`, which has the rows and their file. `submission.py` adds rows,
`checking.py` recomputes them, and `display.py` and `page.py` show them.
"""
