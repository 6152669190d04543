"""Plain values, errors and settings."""
