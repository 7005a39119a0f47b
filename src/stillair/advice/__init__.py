"""What `advise` concludes from a log and from the studies of its vehicle."""
