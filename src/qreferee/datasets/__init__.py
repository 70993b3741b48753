"""Built-in data sets, series generators and users' files."""
