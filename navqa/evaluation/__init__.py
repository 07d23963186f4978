"""The judge, scorecards and the leaderboard."""
