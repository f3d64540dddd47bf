"""Driving on a CARLA server.

Start at `env.py`, the Gymnasium environment. It finds or starts a server (`servers.py`), and runs
CARLA's client in a child process (`link.py`). There `session.py` sets each episode up and drives
it, and `rules.py` scores it.
"""
