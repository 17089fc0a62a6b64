"""Files in rows and columns: how their lines are cut, and what each column is for."""
