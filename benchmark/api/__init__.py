"""These are the functions behind the commands. A command parses its flags, calls one, and prints.

`vigen.evaluate` lives with the evaluation, in `evaluation/api.py`.
"""
