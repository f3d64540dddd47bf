"""Runs, users' tables and published scores are read here, into the cells of `cells.py`."""
