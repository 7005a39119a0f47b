"""The two papers' experiments, with their printed figures beside ours."""
