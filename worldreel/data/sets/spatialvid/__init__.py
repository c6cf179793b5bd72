"""SpatialVID: a metadata table, and videos, annotations and depth that are downloaded in groups."""
