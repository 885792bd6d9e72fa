"""What a user may say about a log. Commands import this at once, so it loads no library."""

from typing import Literal

Layout = Literal["auto", "probe-rows", "subcarrier-rows", "stream", "iq-pairs"]
