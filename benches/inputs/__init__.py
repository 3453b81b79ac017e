"""The makers of the benchmark's data, which `gen.py` calls."""
