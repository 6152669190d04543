"""A generated site, for trying Resight without a data set."""
