"""Use cases that keep the gallery: ingest, browse, erase, hold, re-embed, back up."""
