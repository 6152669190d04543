"""HTTP only: routes parse, call one use case and shape the reply."""
