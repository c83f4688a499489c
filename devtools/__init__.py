"""What the Makefile runs. Not shipped."""
