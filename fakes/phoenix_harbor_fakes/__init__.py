"""A fake Phoenix and a scripted Harbor job simulator, for testing integrations."""
