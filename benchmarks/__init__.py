"""One thin command for each experiment, and the figures. The science is in the packages below."""
