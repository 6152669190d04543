"""The writer, catching memory up with SQL, and background jobs."""
