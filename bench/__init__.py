"""Benchmarks of askwhen against peer libraries. docs/benchmarks.md describes the method."""
