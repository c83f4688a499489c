"""What the server holds, and the rules for changing it. Knows nothing of routes."""
