"""Options in, library call, records out."""
