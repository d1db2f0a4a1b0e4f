"""Prints what GeoPandas reads from a directory, and checks each file's metadata against its rows."""

import json
import sys
from pathlib import Path

import geopandas
import pyarrow.parquet as pq

directory = Path(sys.argv[1])
for path in directory.rglob("*.parquet"):
    column = json.loads(pq.read_metadata(path).metadata[b"geo"])["columns"]["geometry"]
    own = geopandas.read_parquet(path)
    assert column["bbox"] == list(own.total_bounds), path
    assert sorted(column["geometry_types"]) == sorted(set(own.geom_type)), path

frame = geopandas.read_parquet(directory)
for name, geometry in zip(frame["name"], frame.geometry, strict=True):
    print(name, geometry.wkt, frame.crs.to_string())
