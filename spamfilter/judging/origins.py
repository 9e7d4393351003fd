"""Where a message says it comes from, and how well that is proven."""

import re
from typing import NamedTuple

from spamfilter.text.excerpt import Excerpt
from spamfilter.text.senders import address, site

FAILED, UNPROVEN, AUTHENTICATED = range(3)
"""Degrees of proof that a message is from its sender, weakest first."""

PROVIDERS = frozenset(
    """126 139 163 189 aim aliyun aol att bellsouth bigpond bk bluewin bol btinternet charter comcast cox daum disroot
    docomo duck earthlink email fastmail foxmail free freemail freenet gmail gmx googlemail hanmail hey hotmail hushmail
    icloud inbox interia laposte libero list live mac mail mailbox mailfence me msn naver o2 onet online orange outlook
    pm posteo proton protonmail qq rambler rediffmail riseup rocketmail rogers sbcglobal seznam sfr shaw sina sky sohu
    t-online tiscali tuta tutanota ukr uol verizon virgilio wanadoo web wp ya yahoo yandex yeah ymail zoho
    zohomail""".split()  # noqa: SIM905
)
"""Sites, without their suffix, at which anyone can have an address. Others show themselves by their first spam."""

_LINK_HOST = re.compile(r"^link: ([\w.-]+)", re.MULTILINE)
_MAX_NAME_WORDS = 12


class Origin(NamedTuple):
    sender: str
    """The address in From."""
    site: str
    account: str
    """Stands for the account that it came to: the site that received it, or else the one that it was sent to."""
    server: str
    """The one that wrote the newest Authentication-Results, or nothing."""
    proof: int
    """As that server has it, believed or not."""
    speaks_for_site: bool
    """It is authenticated and named after its own site, as an organisation's mail is and a person's is not."""
    is_forward: bool
    """Its sender only passed on what it says."""

    @classmethod
    def of(cls, excerpt: Excerpt) -> "Origin":
        sender, server = excerpt.fact("sender"), excerpt.fact("server")
        home, proof = site(sender), _proof(excerpt) if server else UNPROVEN
        speaks_for_site = proof == AUTHENTICATED and is_named_after(excerpt, home)
        is_forward = excerpt.fact("wrapper") == "forward"
        return cls(sender, home, account_of(excerpt), server, proof, speaks_for_site, is_forward)


def account_of(excerpt: Excerpt) -> str:
    return excerpt.fact("received-by") or site_sent_to(excerpt)


def site_sent_to(excerpt: Excerpt) -> str:
    return site(address(_header(excerpt, b"to")))


def is_provider(home: str) -> bool:
    return home.partition(".")[0] in PROVIDERS


def is_named_after(excerpt: Excerpt, home: str) -> bool:
    """Whether its sender goes by the name of that site, as an organisation does."""
    return not is_provider(home) and _names(excerpt.fact("from"), home)


def stays_home(excerpt: Excerpt, home: str) -> bool:
    """Whether its links, and replies to it, all go to that site."""
    traits = excerpt.sections.traits
    leads_away = "replies-go-elsewhere" in traits or "link-shows-another-site" in traits
    return not leads_away and linked_sites(excerpt) <= {home}


def linked_sites(excerpt: Excerpt) -> set[str]:
    return {site(host.lower()) for host in _LINK_HOST.findall(excerpt.sections.traits)}


def owner_of(sender: str) -> str:
    """Who answers for an address: its site or, where anyone can have one there, it alone."""
    return sender if is_provider(site(sender)) else site(sender)


def _proof(excerpt: Excerpt) -> int:
    if excerpt.fact("genuine"):
        return AUTHENTICATED
    return FAILED if "dmarc-fail" in _header(excerpt, b"authentication") else UNPROVEN


def _names(from_header: str, home: str) -> bool:
    """Whether whole words of the display name spell the site. "PayPal" does not name paypal-secure.example."""
    words = re.findall(r"[^\W_]+", from_header.rpartition("<")[0].lower())[:_MAX_NAME_WORDS]
    if "@" in from_header.rpartition("<")[0]:  # Mail programs repeat the address where there is no name.
        return False
    wanted = home.partition(".")[0].replace("-", "")
    return any("".join(words[start:stop]) == wanted for stop in range(len(words) + 1) for start in range(stop))


def _header(excerpt: Excerpt, name: bytes) -> str:
    lines = b"\n" + excerpt[: excerpt.find(b"\0")]
    return lines.partition(b"\n%s: " % name)[2].partition(b"\n")[0].decode()
