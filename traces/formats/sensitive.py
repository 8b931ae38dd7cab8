"""Finds e-mail addresses, card numbers, IBANs, phone numbers and secrets in text.

Every pattern starts only at the edge of a word or repeats a bounded number of times, so a search takes linear time.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from traces.formats.lookalikes import levelled


class Found(NamedTuple):
    kind: str  # In words, such as "e-mail address".
    start: int
    end: int


_LETTERS = "A-Za-z\xc0-\u024f\u0370-\u04ff"  # Not the scripts that put no space between a word and an address.
_MAILBOX = rf"[{_LETTERS}0-9_.%+-]"
_EMAIL = re.compile(
    rf"(?<!{_MAILBOX}){_MAILBOX}{{1,64}}@(?:[{_LETTERS}0-9-]{{1,63}}\.){{1,8}}([{_LETTERS}]{{2,24}})(?![{_LETTERS}0-9])"
)
_FILE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json"}  # As in logo@2x.png.
_LOGIN = re.compile(r"(?:://[^\s/@]*|\b(?:ssh|sftp) (?:-\w \S+ ){0,3})\Z")


def find_emails(text: str) -> Iterator[Found]:
    if "@" not in text:
        return
    for match in _EMAIL.finditer(text):
        is_login = match[0].startswith("git@") or _LOGIN.search(_before(match, 80))
        if not is_login and match[1].lower() not in _FILE_ENDINGS:
            yield Found("e-mail address", *match.span())


# One in ten of all long numbers has a right check digit, so what a number is called counts too.
_CALLED_A_REFERENCE = re.compile(
    r"(?:\b(?:order|invoice|tracking|ticket|reference|ref|serial|transaction|confirmation|booking|case|part|sku|isbn|imei)"
    r"(?:[ _]?(?:number|no|id|code))?(?: is)?|(?<!card)_id"
    r"|\b(?:bestell|rechnungs?|sendungs)(?:ung|nummer)?|\b(?:commande|facture|pedido|factura)|[订运]单号|注文番号)"
    r"[\s#:=.*\"']{0,6}\Z",
    re.IGNORECASE,
)
_CARD = re.compile(
    r"[2-6](?<![A-Za-z0-9.+/-].)(?<![A-Za-z0-9]_.)\d{3}"
    r"(?:\d{9,15}|([ .-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!_?[A-Za-z0-9]|[.-]\d)",
    re.ASCII,
)
_CARD_ISSUERS = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})"  # Visa
    r"|(?:5[1-5]|2[2-7])\d{14}"  # Mastercard, Mir
    r"|3[47]\d{13}"  # American Express
    r"|3[0689]\d{12}"  # Diners Club
    r"|(?:35|60|62|64|65)\d{14,17}"  # JCB, Discover, UnionPay, RuPay
)


def find_cards(text: str) -> Iterator[Found]:
    for match in _CARD.finditer(levelled(text)):
        from stdnum import luhn

        digits = re.sub(r"\D", "", match[0])
        if _CARD_ISSUERS.fullmatch(digits) and luhn.is_valid(digits) and not _CALLED_A_REFERENCE.search(_before(match)):
            yield Found("card number", *match.span())


_IBAN = re.compile(r"\b[A-Za-z]{2}\d\d(?:[ -]?[A-Z0-9]{4}){2,7}(?:[ -]?[A-Z0-9]{1,3})?\b", re.ASCII)


def find_ibans(text: str) -> Iterator[Found]:
    for match in _IBAN.finditer(levelled(text)):
        from stdnum import iban

        # The last group may be the next word, such as BIC.
        for candidate in (match[0], match[0].rpartition(" ")[0]):
            if iban.is_valid(candidate, check_country=False):
                yield Found("IBAN", match.start(), match.start() + len(candidate))
                break


_PHONE = re.compile(
    r"[+(\d](?:(?<![\w.,+/#$€£=-].)|(?<=[,=]\+))(?:[ ./-]?\(?\d\)?){7,15}(?!(?!x\d)\w|[.,:/-]\d)",
    re.ASCII,
)
_CALLED_A_PHONE = re.compile(
    r"(?:\b(?:(?:phone|call|mobile|cell|fax|whatsapp|text|dial|contact)(?:s|ed|ing)?|reach(?:ed)?(?: \w+)? (?:at|on)"
    r"|t[eé]l(?:[eé](?:f|ph)on\w*)?|celular|móvil|телефон\w*)\b|电话|電話|手机|전화)[^\d.\n]{0,25}\.? ?\Z",
    re.IGNORECASE,
)
_PHONE_GROUPS = re.compile(r"\(\d{2,5}\)[ \d.-]+|(?:1[ .-])?\d{3}([ .-])\d{3}\1\d{4}|0\d{1,4}(?:[ ./-]\d{2,8}){1,4}")
_DATE = re.compile(r"\d{4}([/-])\d\d\1\d\d|\d\d?([./-])\d\d?\2\d{4}\b|\((?:19|20)\d\d\)")


def find_phones(text: str, region: str) -> Iterator[Found]:
    """Numbers without a country code are read as `region`'s, and count when written or called as phone numbers are."""
    for match in _PHONE.finditer(levelled(text)):
        before = _before(match)
        if _DATE.match(match[0]) or _CALLED_A_REFERENCE.search(before):
            continue
        announced = match[0].startswith("+") or bool(_CALLED_A_PHONE.search(before))
        # The last group may be the next number, as in "415-555-2671 24 hours a day".
        for written in (match[0], match[0].rpartition(" ")[0]):
            evident = written == match[0] and (announced or written.startswith("("))
            if (announced or _PHONE_GROUPS.fullmatch(written)) and _is_phone(written, region, evident):
                yield Found("phone number", match.start(), match.start() + len(written))
                break


def _is_phone(written: str, region: str, evident: bool) -> bool:
    """What is evidently meant as one need only have the right length."""
    import phonenumbers

    try:
        number = phonenumbers.parse(written, region)
    except phonenumbers.NumberParseException:
        return False
    if evident:
        return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    return phonenumbers.is_valid_number(number)


_TOKEN_PREFIXES = ("hf_", "npm_", "gsk_", "xai-", "pplx-", "pypi-", "r8_", "shpat_", "dop_v1_", "lsv2_pt_")
# Each kind has a mark that is quick to look for, and a pattern whose group is the secret itself.
_SECRETS = [
    (kind, marks, re.compile(rf"(?<![\w-])_{{0,2}}{pattern}", re.ASCII))
    for kind, marks, pattern in (
        ("private key", ("PRIVATE KEY",), r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[^-]|-(?!-))*+)"),
        ("Anthropic key", ("sk-ant-",), r"(sk-ant-[\w-]{20,})"),
        ("API key", ("sk-",), r"(sk-(?!ant-)(?=[a-z-]*+[A-Z\d]|(?:proj-)?[a-z]{20})[\w-]{20,})"),
        ("Decimal key", ("dai_sk_",), r"(dai_sk_[\w-]{16,})"),
        ("Stripe key", ("k_live_", "k_test_", "whsec_"), r"((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})"),
        ("AWS access key", ("AKIA", "ASIA"), r"(A[KS]IA[A-Z0-9]{16})\b"),
        (
            "GitHub token",
            ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
            r"((?:gh[pousr]|github_pat)_\w{30,})",
        ),
        ("GitLab token", ("glpat-",), r"(glpat-[\w-]{20,})"),
        ("Slack token", ("xox",), r"(xox[abeprs]-[\w-]{10,})"),
        ("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/([\w/]{20,})"),
        ("Google key", ("AIza", "ya29."), r"(AIza[\w-]{35,}|ya29\.[\w-]{20,})"),
        ("access token", _TOKEN_PREFIXES, rf"((?:{'|'.join(_TOKEN_PREFIXES)})[A-Za-z0-9]{{30}}[\w-]*)"),
        ("SendGrid key", ("SG.",), r"(SG\.[\w-]{20,24}\.[\w-]{40,})"),
        ("JSON web token", ("eyJ",), r"(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
        ("bearer token", ("earer ",), r"[Bb]earer ((?=[A-Za-z_.~+/-]{0,100}\d)[\w.~+/-]{20,}=*)"),
        ("password in a header", (": Basic ",), r"[Aa]uthorization: Basic ([\w+/]{12,}=*)"),
        ("password in a URL", ("@",), r"[a-z][a-z0-9+]{1,20}://[^\s:/@]{0,64}:([^\s/@]{3,128})@"),
    )
]
_PASSWORD_NAMES = ("passw", "contraseña", "mot de passe", "пароль", "密码", "パスワード")
_SECRET_NAMES = ("key", "secret", "token", *_PASSWORD_NAMES)
_IS = r"(?:is|ist|lautet|es|est)\b"
_WORD = r"(?:[a-z]{1,20}\d{0,3}|\d{1,4})"


def _named(names: str, marks: str, shortest: int) -> re.Pattern[str]:
    """A name, then a value of letters, digits and `marks`: in prose, code, JSON, a table or a code block."""
    return re.compile(
        rf"(?:{names})[\"'*`]{{0,2}}"
        rf"(?!(?: {_IS}| =) {_WORD}(?:[-_]{_WORD}){{1,6}}(?![\w-]))"  # "is base64-encoded", or a variable's name.
        rf"(?: {{0,8}}[:=|：]| {_IS}(?: ?:)?|[是为は][:：]?)(?:\s{{1,2}}```\n|[ \"'*`]{{0,8}})"
        rf"((?=[a-z{marks}]{{0,100}}\d)(?=[\d{marks}]{{0,100}}[a-z])[a-z\d{marks}]{{{shortest},4096}}+)(?![(\[]|\.\w)",
        re.IGNORECASE | re.ASCII,
    )


_KEY_NAMES = "(?:api|access|account|secret|private)[ _-]?key|secret|(?<!page)(?<!page_)(?<!next)(?<!next_)token"
_NAMED_SECRETS = [
    ("key or password", _named(_KEY_NAMES, "_+/=!@#%^&-", 10)),
    ("password", _named(f"passw(?:or)?[dt]|{'|'.join(_PASSWORD_NAMES)}", "_+/=!?@#$%^&-", 7)),
]
_PLACEHOLDER = re.compile(
    r"x{8}|\*{3}|your[_-]|^[$<{\[%]|^(?:my|db)?_?(?:pass(?:word)?|pwd|secret)$|placeholder|redacted", re.IGNORECASE
)


def find_secrets(text: str) -> Iterator[Found]:
    """Kind by kind, and each secret once."""
    searches = [(kind, pattern) for kind, marks, pattern in _SECRETS for mark in marks if mark in text]
    lowered = text.lower()
    if any(name in lowered for name in _SECRET_NAMES):
        searches += _NAMED_SECRETS
    starts = set()
    for kind, pattern in dict.fromkeys(searches):
        for match in pattern.finditer(text):
            if match.start(1) not in starts and not _PLACEHOLDER.search(match[1][:64]):
                starts.add(match.start(1))
                yield Found(kind, *match.span(1))


def _before(match: re.Match[str], length: int = 40) -> str:
    return match.string[max(0, match.start() - length) : match.start()]
