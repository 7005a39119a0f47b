"""A logged flight, flown again."""
