"""Each module is a benchmark group, whose `results()` function yields the table rows."""
