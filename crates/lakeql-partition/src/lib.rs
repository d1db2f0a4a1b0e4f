//! Hive, date and Z2 partition paths for records, with no I/O.
