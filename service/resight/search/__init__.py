"""The use case that reads: probes, shortlist, ranking, audit."""
