"""Ways to forecast the server's readings, from their past and from Eve's."""
