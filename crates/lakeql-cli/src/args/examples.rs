//! The examples that end each command's `--help`.

pub(super) const LAKEQL: &str = "\
Examples:
  lakeql write orders.csv --to lake/orders --strategy append --partitioning order_date
  lakeql show lake/orders
  lakeql write --help

Exit status:
  0  done
  1  failed, and nothing changed
  2  wrong flags or config, and nothing changed
  3  committed, or possibly so, but not finished; the message says what to run";

pub(super) const WRITE: &str = "\
Examples:
  # See the columns and their types first; then load by day, safe to repeat
  lakeql write orders.csv --to lake/orders --strategy append --partitioning placed --dry-run
  lakeql write orders.csv --to lake/orders --strategy append --partitioning placed --load-id march

  # Load the files that have arrived since the last run
  lakeql write s3://lake/landing/ --to s3://lake/clicks --strategy append --new-files

  # Keep the newest row of each user
  lakeql write changes.json --to lake/users --strategy merge --key id --order-by updated

  # Replace the months that the file has rows for, in a Delta table
  lakeql write fixes.parquet --to lake/sales --table-format delta --strategy overwrite_partitions \\
      --partition-column 'month=date_format(sold, \"yyyy-MM\")'

  # Replace a snapshot unless the export looks cut off, and register it in Trino
  lakeql write customers.json --to s3://lake/customers --strategy full_load --max-shrink 20% \\
      --trino http://localhost:8080 --table hive.shop.customers";

pub(super) const DELETE: &str = "\
Examples:
  lakeql delete lake/visits --rows 'day < date_sub(current_date, 90)' --dry-run
  lakeql delete lake/visits --rows \"email = 'ada@example.com'\"";

pub(super) const SHOW: &str = "\
Examples:
  lakeql show lake/orders
  lakeql show s3://lake/orders --json";

pub(super) const LS: &str = "\
Examples:
  lakeql ls lake/orders --where region=eu --from 2025-03-01 --until 2025-04-01
  lakeql ls lake/positions --bbox 5.9,47.3,15.0,55.1";

pub(super) const LOG: &str = "\
Example:
  lakeql log lake/orders --limit 5";

pub(super) const CHECK: &str = "\
Example:
  lakeql check s3://lake/orders";

pub(super) const COMPACT: &str = "\
Examples:
  lakeql compact lake/orders
  lakeql compact lake/orders --from 2025-03-01 --sort-by customer
  lakeql compact lake/orders --type total=double";

pub(super) const RECOVER: &str = "\
Example:
  lakeql recover s3://lake/orders --older-than 6h";

pub(super) const REGISTER: &str = "\
Examples:
  lakeql register s3://lake/orders --trino http://localhost:8080 --table hive.shop.orders
  lakeql register lake/orders --table hive.shop.orders --print spark";

pub(super) const COMMIT: &str = "\
Example:
  lakeql write part-1.csv --to lake/orders --strategy append --stage-only > tickets
  lakeql write part-2.csv --to lake/orders --strategy append --stage-only >> tickets
  lakeql commit lake/orders tickets --load-id march";
