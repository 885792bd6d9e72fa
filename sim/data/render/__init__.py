"""Generated pictures: procedural objects, a user's meshes, and natural-looking noise."""
