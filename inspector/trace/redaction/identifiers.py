"""Detects bank accounts, national ids and IP addresses by their format and check digits."""

import importlib
import ipaddress
import re
from collections.abc import Iterator
from functools import lru_cache

from inspector.trace.redaction.lazy_pattern import compile_lazily
from inspector.trace.redaction.scanning import ScannedText, Span

# Each pattern applies to `ScannedText.shape`. A format that other numbers share names the stdnum module
# that must accept the value; a distinctive one is removed even if it is mistyped.
_NATIONAL_ID_FORMATS = {
    r"999-99-9999": "",  # United States
    r"999\.999\.999-99": "",  # Brazil
    r"99\.999\.999-[9A]": "",  # Chile, and Brazil's RG
    r"A{6}99A99A999A": "",  # Italy
    r"A{4}9{6}A{6}[9A]9": "",  # Mexico
    r"AA 99 99 99 A": "",  # United Kingdom
    r"999\.9999\.9999\.99": "ch.ssn",
    r"99\.99\.99-999\.99": "",  # Belgium
    r"9 99 99 9[9A] 999 999(?: 99)?": "",  # France
    r"9{6}-9{7}": "",  # South Korea, whose numbers have had no check digit since 2020
    r"9{8}-?A": "es.dni",
    r"A-?9{7}-?A": "es.nie",
    r"9{17}[9A]": "cn.ric",
    r"9{15}": "fr.nir",
    r"9{6}(?:99)?-9{4}": "se.personnummer",
    r"9{6}[-A]999[9A]": "fi.hetu",
    r"9999 9999 9999": "in_.aadhaar",
    r"A{5}9999A": "in_.pan",
    r"999[ -]999[ -]999": "ca.sin",
}
_NATIONAL_ID = compile_lazily(
    rf"(?<![9Aa-z_/.-])(?:{'|'.join(f'({shape})' for shape in _NATIONAL_ID_FORMATS)})(?![9Aa-z_]|[-. ]9)"
)
_VALIDATOR_NAMES = list(_NATIONAL_ID_FORMATS.values())
_NATIONAL_ID_MARKER = compile_lazily(
    r"99(?:9999|9-99-9999|9[. -]999[. -]|99[. ]9999[. ]|A99A|99A| 99 99 |\.99\.99-|\.999\.)"
)
_BRITISH_INSURANCE_NUMBER = compile_lazily(r"\b[A-CEGHJ-PQR-TW-Z]{2}[0-9]{6}[A-D]\b")
_IBAN_START = compile_lazily(r"(?<![0-9A-Za-z])[A-Za-z]{2}[0-9]{2}(?:[ +-]?[0-9A-Za-z]){11,30}")
_IBAN_MARKER = compile_lazily(r"99(?<=[Aa-z]{2}99)(?<![9Aa-z].{4})[ +-]?[9Aa-z]{4}[ +-]?[9A]{4}")
_IPV4 = compile_lazily(r"9(?<![9Aa-z]9)(?<![9Aa-z]\.9)9{0,2}(?:\.9{1,3}){3}(?![9Aa-z]|\.[9Aa-z])")
_IPV6 = compile_lazily(r"[23](?<![\w:].)[0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}(?<!:)(?![\w])")
_BEFORE_VERSION = compile_lazily(
    r"(?:version\w*|versao|firmware|build|release|\bv|section|\bapp|driver|upgraded? to|updated? to)\W{0,4}"
    r"(?:is |to )?\Z"
    r"|(?:[a-z]/|[=<>~]=|[a-z]-|://)\Z"
)
_INTERNAL_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        "0.0.0.0/8",
        "10.0.0.0/8",
        "127.0.0.0/8",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "224.0.0.0/3",
    )
]


def find_identifiers(scanned: ScannedText) -> Iterator[Span]:
    text, shape = scanned.text, scanned.shape
    end = 0
    for marker in _NATIONAL_ID_MARKER.finditer(shape):
        for match in _NATIONAL_ID.finditer(shape, max(marker.start() - 8, end), marker.start() + 26):
            if match.start() <= marker.start():
                end = match.end()
                validator_name = _VALIDATOR_NAMES[(match.lastindex or 1) - 1]
                if not validator_name or _is_valid(validator_name, text[match.start() : end]):
                    yield Span(*match.span(), "id", False)
    if "AA999999A" in shape:
        yield from (Span(*match.span(), "id", False) for match in _BRITISH_INSURANCE_NUMBER.finditer(text))
    for marker in _IBAN_MARKER.finditer(shape):
        if span := match_iban(text, marker.start() - 2):
            yield span
    if "9.9" in shape:
        for match in _IPV4.finditer(shape):
            start, value = match.start(), text[match.start() : match.end()]
            is_version = len(value) < 9 or _BEFORE_VERSION.search(scanned.folded, max(start - 20, 0), start)
            if not is_version and _is_external_address(value):
                yield Span(*match.span(), "ip", False)
    if "::" in text or text.count(":") >= 7:
        yield from (Span(*match.span(), "ip") for match in _IPV6.finditer(text) if is_ip_address(match[0]))


def match_iban(text: str, offset: int) -> Span | None:
    """Return the IBAN at `offset`. One with the length of its country counts despite a wrong check digit."""
    match = _IBAN_START.match(text, offset)
    length = _get_iban_length(match[0][:2].upper()) if match else 0
    if not match or not length:
        return None
    ends = [offset + index + 1 for index, character in enumerate(match[0]) if character.isalnum()]
    if len(ends) < length or re.match("[0-9A-Za-z]", text[ends[length - 1] : ends[length - 1] + 1]):
        return None
    value = text[offset : ends[length - 1]]
    is_valid = _is_valid("iso7064.mod_97_10", re.sub(r"\W", "", value[4:] + value[:4]).upper())
    return Span(offset, ends[length - 1], "account", is_valid) if is_valid or value.isupper() else None


@lru_cache(maxsize=1024)
def _get_iban_length(country_code: str) -> int:
    from stdnum import numdb

    structure = numdb.get("iban").info(country_code)[0][1].get("bban", "")
    return 4 + sum(map(int, re.findall(r"[0-9]+", structure))) if structure else 0


def _is_valid(module_name: str, value: str) -> bool:
    return bool(importlib.import_module(f"stdnum.{module_name}").is_valid(value))


def is_ip_address(value: str) -> bool:
    """Whether `value` is an IP address that can belong to a person, so not a loopback or wildcard one."""
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified)


def _is_external_address(value: str) -> bool:
    return is_ip_address(value) and not any(
        ipaddress.ip_address(value) in each for each in _INTERNAL_NETWORKS
    )
