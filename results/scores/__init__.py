"""Cells become scores here, with one rule each for pooling, intervals, floors and ranking.

A cell is one trained agent's result on one task, level and variant (`sources/cells.py`). A score
averages a method's cells. A floor is what zero or random actions earn.

Start reading at `table.py`, which applies all the rules.
"""
