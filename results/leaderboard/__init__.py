"""A leaderboard whose every row can be recomputed from stored records."""
