"""A run's stored records."""
