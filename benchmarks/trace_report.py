"""What `trace_keys` says about a trace, before and after it agrees on keys."""

from collections.abc import Iterator, Mapping
from typing import Any

from keygen.measured.survey import Likeness
from keygen.randomness.suite import CAVEAT, LEVEL

_WORDED = ("assumes", "idealized")  # Entries of a ledger that concern simulated channels.
_PLAIN_CORRELATION = 0.4  # Less than this, after a search over alignments, may be the search's own doing.


def survey_lines(likenesses: Mapping[str, Likeness]) -> Iterator[str]:
    """Each party's correlation with the server, and its lag."""
    for name, found in likenesses.items():
        subject = "Reciprocity" if name == "Device" else f"{name}'s correlation with the server"
        lag = f"A lag of {found.lag} fits better, at {found.correlation_at_lag:.2f}" if found.lag else "Lag 0"
        yield f"{subject}: {found.correlation:.2f}, and {found.fresh_correlation:.2f} in what is new. {lag}."


def _nist_line(subject: str, p_values: Mapping[str, float]) -> str:
    failed = [name for name, value in p_values.items() if value < LEVEL]
    return f"{subject} {len(p_values) - len(failed)} of {len(p_values)}" + (
        f" (not {', '.join(failed)})" if failed else ""
    )


def account_lines(accounts: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """The cautions on the trace, then each method's ledger, tests, and any reason for no key."""
    first = next(iter(accounts.values()))
    yield from first["cautions"]
    if first["eve_in_step"] > _PLAIN_CORRELATION:
        yield f"In step with the server, what is new in Eve's readings correlates at {first['eve_in_step']:.2f}."
    for method, account in accounts.items():
        label = f" of {method}" if len(accounts) > 1 else ""
        yield f"Ledger{label}: " + ", ".join(
            f"{name} {value:.0f}" for name, value in account["ledger"].items() if name not in _WORDED
        )
        if settings := account["settings"]:
            more = f" and {len(settings) - 3} more" if len(settings) > 3 else ""
            yield f"Settings{label}: {', '.join(settings[:3])}{more}; reconciled by {account['reconciliation']}."
        if tested := [_nist_line(*item) for item in account["nist_p_values"].items() if item[1]]:
            yield f"NIST SP 800-22 tests passed{label and f' by {method}'}: {'; '.join(tested)}."
        if "no_key" in account:
            yield f"No key{label and f' by {method}'}: {account['no_key']}."
    if any(any(account["nist_p_values"].values()) for account in accounts.values()):
        yield CAVEAT
