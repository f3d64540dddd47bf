"""A run's files are read, written and merged here. Start reading at `runs.py`."""
