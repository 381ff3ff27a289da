"""`workdepth gpu`: all that a GPU has to tell, in one short visit."""
