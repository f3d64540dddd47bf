"""Read users' own tables of scores."""
