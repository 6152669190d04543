"""The suite of sites that judges the ranking, and the fit of its weights."""
