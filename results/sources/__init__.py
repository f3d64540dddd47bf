"""This package reads runs, users' tables and published scores into one form, the cell.

Start reading at `cells.py`, which defines it, and then `loading.py`, which picks each source's
reader.
"""
