"""Pictures and what holds them: views, batches of scenes, image files, folders and the database."""
