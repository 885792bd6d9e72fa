"""The paper's claims C1 to C14, each part of them measured from the results of `fig7`, `fig8` and `fig9`.

A claim of a sign needs the whole interval on that side; any other follows the point estimate.
"Flat" is within 1 dB or 0.05 LPIPS, and "about" within half the paper's figure, or better.
Trends are taken over the SNRs at which most frames meet the paper's own constraints.
"""
