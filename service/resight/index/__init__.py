"""From a vector to a shortlist. An index is a cache of SQL and keeps no file of its own."""
