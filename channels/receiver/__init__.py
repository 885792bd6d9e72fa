"""What a receiver knows of the channel, before and after its pilots, and how far it trusts its symbols."""
