"""Word count with Spark's DataFrames: `spark-submit dataframe.py INPUT OUTPUT [INPUT OUTPUT ...]`.

It writes what mrflow writes, in as many files as Spark likes. Each job ends with the file `_SUCCESS`.
"""

import sys

from pyspark.sql import SparkSession, functions

with SparkSession.builder.getOrCreate() as spark:
    for source, target in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        words = spark.read.text(source).select(functions.explode(functions.split("value", " ")).alias("word"))
        counts = words.where("word != ''").groupBy("word").count().orderBy("word")
        counts.select(functions.concat_ws("\t", "word", "count")).write.text(target)
