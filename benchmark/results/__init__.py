"""A run's records, their files, and the statistics that follow from them."""
