"""Other programs' models, with a file for each program."""
