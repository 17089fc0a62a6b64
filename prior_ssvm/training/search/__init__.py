"""Chooses a model: `candidates` lists the choices, `trials` fits them, and `policy` decides."""
