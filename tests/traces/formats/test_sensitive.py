import pytest

from traces.formats import sensitive

NOISE = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6uX9a"


def found(text):
    finders = (sensitive.find_emails, sensitive.find_cards, sensitive.find_ibans, sensitive.find_secrets)
    matches = [match for find in finders for match in find(text)] + list(sensitive.find_phones(text, "US"))
    return [(match.kind, text[match.start : match.end]) for match in matches]


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        ("e-mail address", "first.last+tag@mail.example.com", "Write to <{}>."),
        ("e-mail address", "a@example.com", "请写信给{}谢谢"),
        ("e-mail address", "josé@münchen.example.com", "**{}**-he is in."),
        ("card number", "4111 1111 1111 1111", "Card {} 12/28."),
        ("card number", "4111111111111111", "card={}&cvc=1"),
        ("card number", "4111\u20111111\u20111111\u20111111", "_{}_"),
        ("card number", "４１１１ １１１１ １１１１ １１１１", "番号は{}です"),
        ("IBAN", "de89\xa03704\xa00044\xa00532\xa00130\xa000", "IBAN: {}"),
        ("phone number", "+1 415 555 2671", "Call {} 24 hours a day."),
        ("phone number", "+49 30/901820", "a,{},b"),
        ("phone number", "415\u2013555\u20132671", "It is {}x12."),
        ("phone number", "4155552671", "Teléfono: {}"),
        ("key or password", NOISE, "| api_key | {} |"),
        ("key or password", NOISE, "Your API key is:\n\n```\n{}\n```"),
        ("password", "S3cr3t$x", "DB_PASSWORD={}"),
        ("password", "hunter2!", "密码：{}"),
        ("password", "Sommer2024!", "Das Passwort lautet: {}"),
        ("password", "abc12345", "密码是 {}"),
        ("password in a header", NOISE, "Authorization: Basic {}"),
        ("card number", "5555555555554444", "Paid with {}."),
        ("card number", "3782-822463-10005", "({})"),
        ("IBAN", "DE89 3704 0044 0532 0130 00", "Pay to {} today."),
        ("IBAN", "BE68 5390 0754 7034", "{} BIC ABCDEFGH"),
        ("IBAN", "GB82WEST12345698765432", "{}."),
        ("phone number", "+44 20 7946 0958", "It is {}."),
        ("phone number", "(415) 555-2671", "It is {}."),
        ("phone number", "415-555-2671", "It is {}, I think."),
        ("phone number", "555-123-4567", "Call them at {}."),
        ("phone number", "4155552671", "Phone: {}"),
        ("API key", f"sk-proj-{NOISE}", "OPENAI_API_KEY={}"),
        ("Anthropic key", f"sk-ant-api03-{NOISE}", "Use `{}`."),
        ("AWS access key", "AKIA" + NOISE[:16].upper(), "id {}"),
        ("GitHub token", f"ghp_{NOISE[:36]}", "Authorization: Bearer {}"),
        ("JSON web token", f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}", "{}"),
        ("private key", f"-----BEGIN RSA PRIVATE KEY-----\n{NOISE}\n", "{}-----END RSA PRIVATE KEY-----"),
        ("password in a URL", "h0rse-staple", "postgres://app:{}@db.example.com/app"),
        ("key or password", NOISE, 'client_secret: "{}"'),
    ],
)
def test_finds(kind, value, text):
    assert found(text.format(value)) == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Delivered 2027-01-05 14:30, or 05.01.2027, or 01/05/2027. Call us on 2027-01-05.",
        "It costs $1,200.00, 1 234 567 890 or 4155552671.50; up +12.5% to +1,200,000.",
        "Order 4111111111111111, order number: 415-555-2671, #4155552671, ORD-415-555-2671.",
        "4111 1111 1111 1112 has a wrong check digit, and so has DE89 3704 0044 0532 0130 01.",
        "At 1798895291000 on 192.168.100.200, version 10.200.3000, ISBN 978-0-306-40615-7, 0.4111111111111111.",
        "Id 550e8400-e29b-41d4-a716-446655440000, the card ending in 4242, **** **** **** 4242.",
        "logo@2x.png, react@18.2.0, git@example.com:team/repo.git and @mentions",
        "Use sk-learn-for-your-classifier-models, sk-xxxxxxxxxxxxxxxxxxxxxxxx or Bearer YOUR_ACCESS_TOKEN_GOES_HERE_1.",
        'api_key = os.environ["KEY_1"]; token = base64url_encode(x); postgres://user:password@localhost/db',
        "The token is base64-encoded; api_key = OPENAI_API_KEY_V2; next_page_token: CiAKGjBpNDd2Nmp2Zml2",
        "ssh root@server.example.com, user_id=4111111111111111, Bestellnummer 4111111111111111",
        "We reached 2125550123 views (2019) 123-145. Call on 1/5/2027 10.",
        "The password is case-sensitive, and max_token: 1000000000 is too many.",
    ],
)
def test_no_false_alarm(text):
    assert found(text) == []
