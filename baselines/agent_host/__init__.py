"""Runs a user's agent in a process of its own, under any Python from 3.8 that has NumPy.

Nothing here imports vigen, which that Python may lack.
"""
