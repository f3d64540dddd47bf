"""Compiled layers that speed networks up on a CPU. Only rounding changes."""
