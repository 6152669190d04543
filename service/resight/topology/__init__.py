"""Fitting and versioning travel times and calibration."""
