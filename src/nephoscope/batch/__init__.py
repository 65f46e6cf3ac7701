"""Many frames to a table: the job, its outputs and its cluster."""
