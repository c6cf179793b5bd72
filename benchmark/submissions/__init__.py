"""Results from outside teams: one data-only file, checked before it joins a leaderboard."""
