"""Harbor's `Job` objects. Every use of Harbor's internals is here."""
