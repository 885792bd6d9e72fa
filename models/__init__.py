"""Networks and their losses. Nothing here knows of radio or of parties."""
