//! The same tasks, scheduled by Spark.
