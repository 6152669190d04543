"""Indexes in Milvus: the server, the feeder that fills it, and each replica's view of it."""
