"""A clip's arenas, scale, zones and count, which can be set before it is segmented or after."""
