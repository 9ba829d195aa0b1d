"""The labels of `Replacement`, each with its title in the window."""

LABEL_TITLES = {
    "secret": "Secret",
    "email": "E-mail address",
    "phone": "Phone number",
    "card": "Card number",
    "name": "Name",
    "address": "Postal address",
    "birthdate": "Birth date",
    "account": "Bank account",
    "id": "National id",
    "passport": "Passport number",
    "ip": "IP address",
    "code": "PIN, code or security answer",
    "link": "Reset or sign-in link",
    "file": "Picture or file",
    "term": "Your term",
    "field": "Your field",
}
