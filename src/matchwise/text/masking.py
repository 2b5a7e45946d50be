"""Takes e-mail addresses and private numbers out of a customer's query, before it is stored."""

import re

from matchwise.text.languages import UNSPACED_RANGE, script_of

_IN_EMAIL = rf"(?:[^\W{UNSPACED_RANGE}]|[-+%'.．])"
_EMAIL = rf"(?<!{_IN_EMAIL}){_IN_EMAIL}++[@＠]{_IN_EMAIL}+[.．][a-zａ-ｚ]{{2,}}"
_YEAR, _DAY = r"(?:19|20)\d\d", r"[0-3]?\d[-./][0-3]?\d"
_DATE = rf"(?:{_YEAR}[-./]{_DAY}|{_DAY}[-./]{_YEAR}|{_YEAR}[-/]{_YEAR})(?![-./]?\d)"
# No checksum is tested, since a mistyped number is as private as a right one.
_IBAN = r"(?<![a-z\d])[a-z]{2}\d\d ?[a-z\d]{4}(?:[ -]?(?=[a-z]{0,3}\d)[a-z\d]{1,4}|(?-i: [A-Z]{4})){2,7}"
# Seven digits or more: a card, a phone, an account or an identity card.
_LONG_NUMBER = r"[+＋]?[(（]?\d(?:[-‐-―－./ ()（）]{0,3}\d){6,}(?:x(?![a-z]))?"
_SECRET = r"(?P<name>(?:\b(?:pin|cv[cv]2?)|密码|验证码|安全码)(?: code| is|[ :：是为])*)\d{3,6}+(?![-./ ]?\d)"
_PERSONAL = re.compile(f"(?P<email>{_EMAIL})|(?P<date>{_DATE})|{_IBAN}|{_LONG_NUMBER}|{_SECRET}", re.IGNORECASE)
MASK = re.compile(r"\[(?:email|number|邮箱|号码)\]")


def masked(query: str) -> str:
    """The query with a word in its language in place of each e-mail address and each private number."""
    email, number = ("[邮箱]", "[号码]") if script_of(_PERSONAL.sub("", query)) == "zh" else ("[email]", "[number]")
    return _PERSONAL.sub(
        lambda found: found["date"] or (found["name"] or "") + (email if found["email"] else number), query
    )
