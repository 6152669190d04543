"""SQL, the only truth: tables and queries, the same for SQLite and PostgreSQL."""
