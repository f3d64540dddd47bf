"""From the values of `--agent` to named agents, each on one task."""
