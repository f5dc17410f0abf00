"""Numbers and views derived from a result. They do not know how its objects were found."""
