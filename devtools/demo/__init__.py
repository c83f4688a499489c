"""`make demo`: a scripted job, through the real `harbor` command, into a real Phoenix."""
