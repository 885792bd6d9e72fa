"""The schemes. Each is a folder or a module, and one entry in `table`."""
