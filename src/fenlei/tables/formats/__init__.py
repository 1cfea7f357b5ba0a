"""One module for each file format. Each gives a `Table`."""
