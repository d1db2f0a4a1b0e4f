"""Prints, a line each, what boto3 finds in a Glue database. Locations are relative to the table's root."""

import sys

import boto3

database, root = sys.argv[1:]
glue = boto3.client("glue")
for table in glue.get_tables(DatabaseName=database)["TableList"]:
    name, storage = table["Name"], table["StorageDescriptor"]
    columns, keys = (
        " ".join(f"{c['Name']}:{c['Type']}" for c in part) for part in (storage["Columns"], table["PartitionKeys"])
    )
    kind = table["Parameters"].get("table_type") or table["Parameters"]["classification"]
    print(f"{name} {kind} at .{storage['Location'].removeprefix(root)} ({columns}) by ({keys})")
    for partition in glue.get_partitions(DatabaseName=database, TableName=name)["Partitions"]:
        location = partition["StorageDescriptor"]["Location"].removeprefix(storage["Location"])
        print(f"{name} {','.join(partition['Values'])} at .{location}")
