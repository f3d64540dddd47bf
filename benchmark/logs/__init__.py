"""Read training curves from the logs that people have."""
