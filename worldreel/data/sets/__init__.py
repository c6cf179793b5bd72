"""One reader for each data set. Each converts to our conventions as it reads."""
