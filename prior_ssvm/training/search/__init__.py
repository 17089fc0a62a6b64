"""Chooses among candidates: `space` lists them, `trials` fits them, and `policy` decides."""
