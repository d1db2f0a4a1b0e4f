//! Durable file operations on local disk, S3, Azure and GCS.
