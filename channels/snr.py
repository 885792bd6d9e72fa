"""The one definition of SNR.

SNR is mean received power per complex symbol over noise variance per complex sample, averaged over fading.
Symbols have unit power and fading has unit mean power, so the noise follows from the requested SNR alone.
"""

SNR_RANGE_DB = (-60.0, 100.0)


def db_to_linear(value_db: float) -> float:
    """A power ratio from decibels."""
    return 10 ** (value_db / 10)


def check_snr(snr_db: float) -> None:
    """Refuse NaN, and values that single precision cannot simulate."""
    low, high = SNR_RANGE_DB
    if not low <= snr_db <= high:
        raise ValueError(f"an SNR must be a number from {low:g} to {high:g} dB, not {snr_db}")


def noise_variance(snr_db: float) -> float:
    """Noise variance per complex sample."""
    check_snr(snr_db)
    return db_to_linear(-snr_db)
