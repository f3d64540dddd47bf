"""This package holds the agents: their networks, how they learn, and how they are loaded.

Start with `agents.py`, which says what an agent is. `loading/` turns a user's file into one,
`algorithms/` has the learning algorithms, and `networks.py` has the policies that they train.
"""
