"""Other tools' geometry files, converted to this project's conventions as they are read."""
