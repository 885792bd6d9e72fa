"""One channel over both ends' places and time, which device, server and Eve all sample."""
