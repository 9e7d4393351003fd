"""Whether the server that received a message vouches for its sender, by its Authentication-Results (RFC 8601)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spamfilter.text.senders import UNNAMED, site

MAX_HEADERS, MAX_LENGTH = 8, 4000

# A comment may hold one more, and either may hold quoted strings, in which brackets and semicolons mean nothing.
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|\((?:{_QUOTED}|[^()]|\([^()]*+\))*+\)")
_RESULT = re.compile(r"\s*(spf|dkim|dmarc)(?:/\d)?\s*=\s*(\w+)")
_VOUCHED_FOR = {
    "spf": re.compile(r"\ssmtp\.mail(?:from)?\s*=\s*(?:.*@)?(\S+)"),
    "dkim": re.compile(r"\sheader\.[di]\s*=\s*(\S+)"),
    "dmarc": re.compile(r"\sheader\.from\s*=\s*(\S+)"),
}
_PROPERTY = re.compile(r"(?:(?:header|smtp|policy)\.[\w-]+|reason|action)=")
_RECEIVER = re.compile(r"(?:^|\s)by\s+((?:[\w-]++\.)+[a-z]{2,})(?![\w.-])(?!.*\swith\s+(?:pop|imap))")


class Finding(NamedTuple):
    method: str
    result: str
    domain: str
    """What was checked, where the server says so."""


class Authentication(NamedTuple):
    server: str
    findings: list[Finding]
    is_authenticated: bool
    """If that server is the user's own, which only the rest of their mail can tell."""


def authenticate(headers: Sequence[str], sender: str) -> Authentication:
    """Read the Authentication-Results, newest first, of the server that wrote the newest."""
    server, reports = _own_reports(headers)
    findings = _first_findings(reports)
    has_failed = any(finding[:2] == ("dmarc", "fail") for report in reports for finding in report)
    # DMARC passes only by one of the others, so a pass beside nothing but their failures is the sender's own work.
    others = [finding.result for finding in findings if finding.method != "dmarc"]
    is_borne_out = not others or "pass" in others
    is_vouched_for = any(
        site(domain) == site(sender) if domain else method == "dmarc"
        for method, result, domain in findings
        if result == "pass"
    )
    return Authentication(server, findings, bool(sender) and is_vouched_for and is_borne_out and not has_failed)


def server_name(host: str) -> str:
    """One name for all the hosts of a provider."""
    return site(host) if "." in host else UNNAMED


def receiving_site(hops: Sequence[str]) -> str:
    """From the Received headers, newest first: whose server took the message in. A program that fetched it is none."""
    for hop in hops[:MAX_HEADERS]:
        if receiver := _RECEIVER.search(hop[:MAX_LENGTH].lower()):
            return site(receiver[1])
    return ""


def _own_reports(headers: Sequence[str]) -> tuple[str, list[list[Finding]]]:
    """The newest header's server, and the findings in each header down to the first that another one wrote."""
    own, reports = "", []
    for header in headers[:MAX_HEADERS]:
        clauses = _QUOTED_OR_COMMENT.sub(_defused, header[:MAX_LENGTH].lower()).split(";")
        host = "" if "=" in clauses[0] else clauses[0].strip().partition(" ")[0]
        own = own or server_name(host)
        if server_name(host) != own or clauses[-1].strip() == "none":
            break
        reports.append(list(_findings(map(_rejoined, clauses) if host and own == UNNAMED else clauses)))
    return own, reports


def _first_findings(reports: Sequence[list[Finding]]) -> list[Finding]:
    """A server writes one header for each method, or one for all. What follows those, the sender may have written."""
    findings: list[Finding] = []
    for report in reports:
        reported = {finding.method for finding in findings}
        findings += [finding for finding in report if finding.method not in reported]
        if len({finding.method for finding in report}) > 1:
            break
    return findings


def _findings(clauses: Iterable[str]) -> Iterator[Finding]:
    for clause in clauses:
        if found := _RESULT.match(clause):
            checked = _VOUCHED_FOR[found[1]].search(clause)
            yield Finding(found[1], found[2], checked[1].rpartition("@")[2].strip("<>") if checked else "")


def _defused(found: re.Match[str]) -> str:
    """A comment is a space. A quoted value is the sender's text, which must not pass for a clause or a property."""
    return " " if found[0].startswith("(") else re.sub(r"[\s;=]", "_", found[0][1:-1])


def _rejoined(clause: str) -> str:
    """163 folds its lines inside words, so only a space before a property is real."""
    words = clause.split()
    return "".join(
        f" {word}" if _PROPERTY.match(word + following) else word for word, following in pairwise([*words, ""])
    )
