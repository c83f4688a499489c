"""Makes Phoenix agree with a job: reads what is there and writes what is missing."""
