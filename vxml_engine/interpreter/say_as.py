"""`<say-as>` expanded to words, so that every synthesiser says the same. Unfit text is left as it is."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from num2words import num2words

from vxml_engine.interpreter.messages import primary

_MAX_DIGITS = 24


class _Language(NamedTuple):
    code: str
    months: list[str]
    signs: dict[str, str]
    words: dict[str, str]
    currencies: dict[str, tuple[str, str, str, str]]
    """The unit and the hundredth, each singular and plural."""


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split(","))


_ENGLISH = _Language(
    "en",
    "January February March April May June July August September October November December".split(),  # noqa: SIM905
    _pairs("*=star,#=pound,+=plus,-=dash,.=dot,@=at,/=slash,_=underscore"),
    _pairs("true=yes,false=no,and=and,minus=minus,point=point,extension=extension"),
    {
        "USD": ("dollar", "dollars", "cent", "cents"),
        "EUR": ("euro", "euros", "cent", "cents"),
        "GBP": ("pound", "pounds", "penny", "pence"),
        "MXN": ("peso", "pesos", "centavo", "centavos"),
    },
)
_SPANISH = _Language(
    "es",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre".split(),  # noqa: SIM905
    _pairs("*=asterisco,#=numeral,+=más,-=guion,.=punto,@=arroba,/=barra,_=guion bajo"),
    _pairs("true=sí,false=no,and=con,minus=menos,point=punto,extension=extensión"),
    {
        "USD": ("dólar", "dólares", "centavo", "centavos"),
        "EUR": ("euro", "euros", "céntimo", "céntimos"),
        "GBP": ("libra", "libras", "penique", "peniques"),
        "MXN": ("peso", "pesos", "centavo", "centavos"),
    },
)
_LANGUAGES = {"en": _ENGLISH, "es": _SPANISH}
_SYMBOLS = {"$": "USD", "€": "EUR", "£": "GBP", "CAD": "USD", "AUD": "USD"}


def say_as(text: str, kind: str, form: str | None, language: str) -> str:
    # Drafts of SSML wrote the format after the kind: "date:mdy", "number:digits".
    kind, _, inline_form = kind.lower().removeprefix("vxml:").partition(":")
    form = (form or inline_form).lower()
    expand = _KINDS.get(form if kind == "number" and form in _KINDS else kind)
    speaker = _LANGUAGES.get(primary(language))
    if speaker is None:
        return " ".join(text.strip()) if expand in (_characters, _digits, _telephone) else text
    try:
        return expand(" ".join(text.split()), form, speaker) if expand else text
    except (ValueError, LookupError, OverflowError):
        return text


def _count(number: int | str, language: _Language, to: str = "cardinal") -> str:
    if len(str(number)) > _MAX_DIGITS:
        raise ValueError
    words = str(num2words(int(number), lang=language.code, to=to))
    return words.replace(",", "").replace(" and ", " ")


def _match(pattern: str, text: str) -> re.Match[str]:
    if not (found := re.fullmatch(pattern, text, re.IGNORECASE)):
        raise ValueError
    return found


def _characters(text: str, form: str, language: _Language) -> str:
    return " ".join(
        _count(each, language) if each.isdecimal() else language.signs.get(each, each.upper())
        for each in text.replace(" ", "")
    )


def _digits(text: str, form: str, language: _Language) -> str:
    return ", ".join(
        _characters(group, form, language) for group in text.replace(" ", "").split("-") if group
    )


def _telephone(text: str, form: str, language: _Language) -> str:
    number, extension = _match(r"(?:tel:)?([-+().*#\d ]+?) ?(?:(?:x|ext\.?) ?(\d+))?", text).groups()
    groups = re.findall(r"[+*#\d]+", number)
    if len(groups) == 1 and (usual := re.fullmatch(r"(\+?1)?(\d{3})?(\d{3})(\d{4})", groups[0])):
        groups = [group for group in usual.groups() if group]
    said = ", ".join(_characters(group, form, language) for group in groups)
    return (
        f"{said}, {language.words['extension']} {_characters(extension, form, language)}"
        if extension
        else said
    )


def _amount(text: str, language: _Language) -> tuple[str, str, str]:
    """Its sign as a word, its whole part, and its decimals."""
    if language is _SPANISH and re.fullmatch(r"[-+]?[\d.]*,\d{1,2}|[-+]?\d{1,3}(\.\d{3}){2,}", text):
        text = text.replace(".", "").replace(",", ".")
    sign, whole, decimals = _match(r"([-+]?)(?=.*\d)(\d{1,3}(?:,\d{3})+|\d*)(?:\.(\d*))?", text).groups("")
    return f"{language.words['minus']} " if sign == "-" else "", whole.replace(",", "") or "0", decimals


def _number(text: str, form: str, language: _Language) -> str:
    sign, whole, decimals = _amount(text, language)
    fraction = f" {language.words['point']} {_characters(decimals, form, language)}" if decimals else ""
    return sign + _count(whole, language) + fraction


def _ordinal(text: str, form: str, language: _Language) -> str:
    return _count(_match(r"(\d+)(?:st|nd|rd|th|\.?[ºª]?)", text)[1], language, "ordinal")


def _currency(text: str, form: str, language: _Language) -> str:
    minus, before, amount, after = _match(
        r"(-?)([a-z]{3}|[$€£])? ?([-+\d.,]+) ?([a-z]{3}|[$€£])?", text
    ).groups("")
    code = (before or after or "USD").upper()
    names = language.currencies.get(_SYMBOLS.get(code, code))
    sign, whole, decimals = _amount(minus + amount, language)
    if names is None:
        return f"{_number(minus + amount, form, language)} {_characters(code, form, language)}"
    units, cents = divmod((int(whole + decimals.ljust(3, "0")[:3]) + 5) // 10, 100)
    parts = [_quantity(units, names[:2], language)] if units or not cents else []
    parts += [_quantity(cents, names[2:], language)] if cents else []
    return sign + f" {language.words['and']} ".join(parts)


def _quantity(number: int, names: tuple[str, ...], language: _Language) -> str:
    words = _count(number, language)
    if language is _SPANISH:  # "Uno" agrees with its noun, and millions take "de".
        one = "una" if names[0].endswith("a") else "ún" if words.endswith("veintiuno") else "un"
        words = re.sub(r"(mill(ón|ones))$", r"\1 de", re.sub("uno$", one, words))
    return f"{words} {names[number != 1]}"


def _date(text: str, form: str, language: _Language) -> str:
    parts = re.split(r"[-/. ]+", text)
    if len(parts) == 1 and len(text) == 8:
        order = form if sorted(form) == ["d", "m", "y"] else "ymd"
        parts = list(_match("".join("(.{4})" if each == "y" else "(..)" for each in order), text).groups())
    elif form:
        order = form
    else:
        usual = "mdy" if language is _ENGLISH else "dmy"
        order = "ymd" if len(parts[0]) == 4 else "my" if len(parts) == 2 and len(parts[1]) == 4 else usual
    given = {name: int(part) for name, part in zip(order, parts, strict=False) if "?" not in part}
    if len(parts) > len(order) or not (1 <= given.get("m", 1) <= 12 and 1 <= given.get("d", 1) <= 31):
        raise ValueError
    month = language.months[given["m"] - 1] if "m" in given else ""
    if language is _SPANISH:
        day = ("primero" if given["d"] == 1 else _count(given["d"], language)) if "d" in given else ""
        return " de ".join(filter(None, (day, month, _count(given["y"], language) if "y" in given else "")))
    day = _count(given["d"], language, "ordinal") if "d" in given else ""
    year = _count(given["y"], language, "year") if "y" in given else ""
    return (", " if day else " ").join(filter(None, (f"{month} {day}".strip(), year)))


def _time(text: str, form: str, language: _Language) -> str:
    found = _match(r"(\d{1,2}?)(?:[:.]?(\d\d)(?::(\d\d))?)? ?(?:([ap])\.? ?(?:m\.?)?|(h)|\?)?", text)
    hour, minute, half = int(found[1]), int(found[2] or 0), (found[4] or "").lower()
    if hour > 24 or minute > 59:
        raise ValueError
    if found[5] or form == "hms24" or not 0 < hour <= 12:
        half = "p" if 12 <= hour < 24 else "a"
    hour = hour % 12 or 12
    if language is _SPANISH:
        said = ("una" if hour == 1 else _count(hour, language)) + (
            f" y {_count(minute, language)}" if minute else ""
        )
        evening = "del mediodía" if hour == 12 else "de la tarde" if hour < 8 else "de la noche"
        morning = "de la noche" if hour == 12 else "de la mañana"
        return said + {"a": f" {morning}", "p": f" {evening}", "": "" if minute else " en punto"}[half]
    minutes = (
        f" {'oh ' if minute < 10 else ''}{_count(minute, language)}" if minute else "" if half else " o'clock"
    )
    seconds = (
        f" and {_quantity(int(found[3]), ('second', 'seconds'), language)}" if int(found[3] or 0) else ""
    )
    return _count(hour, language) + minutes + seconds + (f" {half.upper()} M" if half else "")


def _boolean(text: str, form: str, language: _Language) -> str:
    return language.words[_match("true|false", text)[0].lower()]


_KINDS: dict[str, Callable[[str, str, _Language], str]] = {
    **dict.fromkeys(("characters", "acronym", "letters", "literal", "spell", "spell-out"), _characters),
    **dict.fromkeys(("number", "cardinal"), _number),
    **dict.fromkeys(("telephone", "phone"), _telephone),
    "boolean": _boolean,
    "currency": _currency,
    "date": _date,
    "digits": _digits,
    "ordinal": _ordinal,
    "time": _time,
}
