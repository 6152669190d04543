"""What a fit runs. A query uses only its result, a Site."""
