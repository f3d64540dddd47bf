"""`vigen doctor` checks the install, and collects what a bug report needs.

`run.py` lists the checks and runs them in a child process. `checks.py` has a function for each.
"""
