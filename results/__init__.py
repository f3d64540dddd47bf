"""Run records and all that derives from them: statistics, tables, figures, leaderboard."""
