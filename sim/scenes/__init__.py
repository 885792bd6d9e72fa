"""Pictures of objects: rendered, generated or read from folders."""
