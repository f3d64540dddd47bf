"""This package reads and writes the files of a run, which is one evaluation's output folder.

Start reading at `runs.py`. `run_info.py` has the fields of `run.json`, and `standards.py` tells
whether a run followed the benchmark's protocol.
"""
