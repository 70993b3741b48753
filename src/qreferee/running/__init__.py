"""Running a planned study: locks, repair, Snakemake, publication and housekeeping."""
