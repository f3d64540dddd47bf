"""Agents: networks, checkpoint formats and the reference agents."""
