"""The table of a results section: methods against tasks."""
