"""Entity tags: their spellings, their schemes, and matching a file's to a model's."""
