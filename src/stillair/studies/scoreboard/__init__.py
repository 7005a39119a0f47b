"""`compare --suite`: every controller tuned alike, then flown through a fixed set of cases."""
