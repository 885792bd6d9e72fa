"""Who is in the database: enrolling photos, and splitting a population into private objects and others."""
