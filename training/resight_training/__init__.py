"""Trains, adapts and exports the networks that Resight serves."""
