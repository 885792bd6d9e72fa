"""Device, server and Eve. They share no state, and meet only through a channel."""
