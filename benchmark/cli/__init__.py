"""The `worldreel` command. Verbs import their work lazily, so that help stays instant."""
