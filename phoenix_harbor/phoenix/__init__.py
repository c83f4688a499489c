"""A typed client for the parts of Phoenix's API that we use. It knows nothing of Harbor."""
