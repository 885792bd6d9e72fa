"""What happens to OFDM symbols between a sender and an equalizer's output: computed by us, or by Sionna's blocks."""
