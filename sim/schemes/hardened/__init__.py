"""The default scheme: agreed keys, sealed reports and feedback, and pictures under a keyed rotation."""
