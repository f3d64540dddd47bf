"""Plan an evaluation, play its episodes and record them.

Start with `run.py`, which `vigen-eval` and `vigen.evaluate` (`api.py`) both call. `plan.py` checks
the request, `batches.py` splits it into the jobs of `jobs.py`, `rollout.py` plays each job's
episodes, and `scheduler.py` stores them.

The modules named `*_check*.py` look for mistakes that would give a plausible but wrong score.
`verification.py` plays recorded episodes again, for `vigen verify`.
"""
