"""This package runs a user's agent in its own process, under any Python from 3.8 with NumPy.

Start with `host.py`, which answers the requests of `vigen.baselines.agent_process`.
Nothing here imports vigen, which that Python may lack.
"""
