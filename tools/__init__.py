"""Scripts for developers, which are not installed. Run one with `python -m tools.NAME`."""
