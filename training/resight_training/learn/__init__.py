"""The worker that keeps a gallery's network fitted to its site."""
