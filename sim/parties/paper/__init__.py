"""The parties of the paper's scheme."""
