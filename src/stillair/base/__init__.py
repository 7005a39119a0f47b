"""Plumbing that knows nothing of flight: errors, files, the cache, progress and threads."""
