"""Cells become scores here, with one rule each for pooling, intervals, floors and ranking.

Start reading at `table.py`, which applies them all.
"""
