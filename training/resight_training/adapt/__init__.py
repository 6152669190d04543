"""Improving a bundle for one site from crops that nobody has labelled."""
