"""A real Phoenix in containers, for tests. Only `fixtures` is cheap to import."""
