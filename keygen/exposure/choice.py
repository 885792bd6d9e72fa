"""Which account of Eve a source gets, what it assumes, and why it may get none."""

from functools import lru_cache

from channels.field.ray_field import RayField
from channels.field.sub_rays import AZIMUTH_SPREAD_DEG, ZENITH_SPREAD_DEG
from channels.isotropic import IsotropicFading
from channels.ray_traced import RayTracedFading
from keygen.exposure.base import Exposure
from keygen.exposure.isotropic import MovingExposure, ReportedExposure, StillExposure
from keygen.exposure.rays import RayExposure
from keygen.source import Source
from keygen.threat import Threat


def _refusal(source: Source, threat: Threat) -> str:
    """Why no plan can give a key, if that is plain without any search."""
    radio = source.radio
    isotropic = isinstance(source.field, IsotropicFading)
    if isinstance(source.field, RayField):
        if radio.speed_mps and radio.stirred_share:
            return "no bound is known for a device that moves among rays while scatterers move too"
        if radio.speed_mps:
            return "a moving device keeps meeting the same few rays, whose tones Eve can resolve from anywhere"
    elif not isotropic and radio.stirred_share:
        return "the channel does not say what its moving scatterers hide from Eve"
    if not len(source.scattering.powers):
        return source.scattering.remark or "the channel has no part that Eve cannot predict"
    if radio.speed_mps and not threat.independent:
        if threat.assume_eve == "follows" and not radio.stirred_share:
            return "no scatterer moves, so an Eve who follows the device meets the very channel that it met"
        if not isotropic:
            return "the channel does not say what Eve hears along the device's track"
    return ""


@lru_cache(maxsize=64)
def exposure_of(source: Source, threat: Threat) -> Exposure | None:
    """What the threat's Eve knows of this source. None if she is taken to know all."""
    field = source.field
    if _refusal(source, threat):
        return None
    if isinstance(field, RayField):
        unheard = threat.independent and not field.varies_by_drop
        return StillExposure(source, threat) if unheard else RayExposure(source, threat, field)
    if not isinstance(field, IsotropicFading):
        return ReportedExposure(source, threat)
    moving = source.radio.speed_mps and not threat.independent
    return MovingExposure(source, threat) if moving else StillExposure(source, threat)


def no_key_cause(source: Source, threat: Threat) -> str:
    """Why this source gives no key against this threat, where it gives none."""
    faults = "" if source.radio.hardware.ideal else "hardware faults, "
    aging = "the probe gap, " if source.radio.probe_gap_us else ""
    antennas = source.radio.eve_antennas
    eve = "" if threat.independent or antennas == 1 else f" with {antennas} antennas at each end"
    return _refusal(source, threat) or f"too little is left after {faults}{aging}noise and what Eve could know{eve}"


def assumptions(source: Source, threat: Threat) -> str:
    """All that a ledger of this source against this threat rests on, in words."""
    parts = [threat.describe(source.radio.eve_antennas)]
    if source.idealized:
        parts.append("idealized: block fading renews the channel at every probe")
    if source.radio.stirred_share and source.field:
        parts.append("our extension: the moving share of each ray is a Gaussian process")
    if source.radio.stirred_share and isinstance(source.field, RayTracedFading):
        parts.append(
            f"our extension: each traced path's moving share is spread over {AZIMUTH_SPREAD_DEG:g} degrees in azimuth "
            f"and {ZENITH_SPREAD_DEG:g} in zenith"
        )
    if (exposure := exposure_of(source, threat)) and exposure.premise:
        parts.append(exposure.premise)
    return "; ".join(parts)
