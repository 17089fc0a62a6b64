"""ssvm-distill: a slow teacher labels a pile of text, and a plain student learns its answers."""
