"""The statements about redaction that exports and dialogs share."""

DETECTED_KINDS = (
    "names, postal and e-mail addresses, birth dates, phone, card and bank account numbers, national ids, "
    "passports, IP addresses, passwords, PINs, one-time codes, keys and pictures"
)


def describe_redaction(redacted: bool) -> str:
    """Return the footer of an exported page."""
    if not redacted:
        return "Not redacted, apart from the keys and passwords that were detected."
    return (
        f"Automatic redaction looked for {DETECTED_KINDS}. It can miss some, "
        "and the sender can choose to keep some."
    )
