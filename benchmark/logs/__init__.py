"""Read training curves from the logs of vigen-train and of other tools.

Start with `read_logs` in `reading.py`, which finds the logs and names each curve. `layouts.py`
parses one log, and `checkpoints.py` makes curves from the scores of a run's checkpoints.
"""
