"""Pure NumPy: travel times, metrics, re-ranking, calibration and visits."""
