"""Benchmark layouts, protocols and scores."""
