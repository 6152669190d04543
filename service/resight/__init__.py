"""Person re-identification across cameras, ranked by appearance and travel time."""
