"""The methods that papers on key generation compare with. Each turns readings into hard bits by a `Rule`."""
