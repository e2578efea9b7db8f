"""Full-text search: an FTS5 index in the cache, which searches keep up to date."""
