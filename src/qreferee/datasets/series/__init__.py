"""Time series: generated tasks, recorded sets and users' own files."""
