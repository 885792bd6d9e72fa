"""Let Eve guess 4-bit keys from ever nearer, and then guess naive keys on flat fading."""

import math

from channels import Radio, make_channel
from keygen import Source, plan_key
from sim.attacks.guessing import guessing_rate, naive_guessing_rate

BITS, TRIALS = 4, 4000

print(f"Chance: {2**-BITS:.4f}")
for distance in (math.inf, 2.1, 0.2, 0.12, 0.05):
    channel = make_channel("rayleigh", Radio(eve_distance_wavelengths=distance))
    plan = plan_key(Source(channel, snr_db=10), BITS, guard_wavelengths=2)
    rate = guessing_rate(plan, BITS, TRIALS, seed=0, eve_snr_db=40)
    print(f"Eve at {distance} wavelengths: {rate.value:.4f} ({rate.ci_low:.4f} to {rate.ci_high:.4f})")

rate = naive_guessing_rate(make_channel("flat"), snr_db=30, bits=BITS, trials=TRIALS, seed=0)
print(f"Naive keys on flat, Eve independent: {rate.value:.4f} ({rate.ci_low:.4f} to {rate.ci_high:.4f})")
