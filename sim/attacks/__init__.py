"""What Eve can do with what she hears."""
