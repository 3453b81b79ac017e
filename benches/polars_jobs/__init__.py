"""The jobs in Polars: a module for each suite, with a function for each job."""
