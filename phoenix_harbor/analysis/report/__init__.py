"""A command's answer for people: built once from its JSON, then drawn in any of three ways."""
