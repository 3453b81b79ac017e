//! S3 and HDFS.
