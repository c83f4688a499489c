"""The end-to-end suite: the built wheel, the real Harbor and a real Phoenix in containers."""
