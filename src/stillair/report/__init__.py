"""Results as people read them: tables, CSV, JSON and the HTML page."""
