"""The statistical tests of NIST SP 800-22. Passing them proves no secrecy: a hash of a known value passes too."""
