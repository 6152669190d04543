"""The networks. Each takes RGB in [0, 1] as [n, 3, height, width] and returns embeddings."""
