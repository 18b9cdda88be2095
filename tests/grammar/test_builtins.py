import random
import re
from datetime import datetime

import pytest
from num2words import num2words

from tests.support.grammars import abnf, grammar, meaning
from vxml_engine.events import Event
from vxml_engine.grammar import library
from vxml_engine.grammar.base import OpenSpeech, Progress
from vxml_engine.grammar.loader import builtin_for_type

WEDNESDAY = datetime(2026, 12, 30, 9)

ENGLISH = {
    "boolean": {
        "Yes, please!": True,
        "nope": False,
        "no thank you": False,
        "yes no": None,
        "no I didn't": False,
        "certainly": True,
    },
    "digits": {
        "oh double five": "055",
        "triple seven one": "7771",
        "1205": "1205",
        "007": "007",
        "twenty": None,
    },
    "digits?length=4": {"one double five oh": "1550", "one two three": None, "one two triple three": None},
    "digits?minlength=3": {"one two": None, "one double two": "122", "1 2 3 4 5 6": "123456"},
    "number": {
        "a hundred and five": "105",
        "twelve fifty": "1250",
        "twelve hundred": "1200",
        "zero": "0",
        "minus seven point five": "-7.5",
        "point oh five": "0.05",
        "-3.25": "-3.25",
        "1,234,567": "1234567",
        "oh four two": "42",
        "two and a half": "2.5",
        "one point five million": "1500000",
        "twenty-five": "25",
        "half a million": "500000",
        "two and a quarter": "2.25",
    },
    "currency": {
        "twelve fifty": "12.50",
        "twelve dollars and fifty cents": "USD12.50",
        "$12.05": "USD12.05",
        "fifty cents": "USD0.50",
        "a dollar": "USD1.00",
        "$1,250": "USD1250.00",
        "12.5": "12.50",
        "a hundred and five euros": "EUR105.00",
        "twenty five": "25.00",
        "nine ninety nine": "9.99",
        "$0.99": "USD0.99",
        "one fifty dollars": "USD150.00",
        "1250": "1250.00",
        "1.5 million dollars": "USD1500000.00",
        "five grand please": "5000.00",
        "120.50": "120.50",
    },
    "phone": {
        "(202) 555-0143": "2025550143",
        "801 0123": "8010123",
        "202-555-0143 x27": "2025550143x27",
        "one eight hundred five five five twelve twelve": "18005551212",
        "nine one one": "911",
        "five": None,
        "five five five one two hundred extension four": "5551200x4",
        "801": "801",
        "seven hundred five five five one two one two": "7005551212",
    },
    "time": {
        "quarter past three": "0315?",
        "twelve fifty": "1250?",
        "3:05 p.m.": "0305p",
        "noon": "1200p",
        "quarter to one": "1245?",
        "ten to midnight": "1150p",
        "15:30": "1530h",
        "oh nine hundred": "0900h",
        "half past seven in the evening": "0730p",
        "7pm": "0700p",
        "12:00 AM": "1200a",
        "two at night": "0200a",
        "five o'clock": "0500?",
        "00:15": "0015h",
        "twenty one oh five": "2105h",
        "three seventy": None,
        "20:05": "2005h",
        "21:00": "2100h",
        "20:00": "2000h",
    },
    "date": {
        "March 5th, 1999": "19990305",
        "the twenty first of october": "????1021",
        "june": "????06??",
        "june twenty twenty": "202006??",
        "the third": "??????03",
        "next Friday": "20270101",
        "wednesday": "20261230",
        "next wednesday": "20270106",
        "last wednesday": "20261223",
        "tomorrow": "20261231",
        "a week from friday": "20270108",
        "monday next week": "20270104",
        "in two weeks": "20270113",
        "july fourth seventy six": "19760704",
        "3/5/1999": "19990305",
        "2024-02-29": "20240229",
        "february twenty ninth": "????0229",
        "february thirtieth": None,
        "february 29 2023": None,
        "may twenty two thousand five": "20050520",
        "friday january first": "????0101",
        "May 20, 2001": "20010520",
        "12/25/2027": "20271225",
    },
    "creditcard": {"4111 1111 1111 1111": "4111111111111111", "4111 1111 1111 1112": None},
    "expiry": {"march twenty twenty nine": "202903", "03/29": "202903", "thirteen twenty nine": None},
    "alphanumeric": {"b as in bravo seven double x": "B7XX", "AB12": "AB12", "double u": "W", "help": None},
    "alphanumeric?length=3": {"alpha double two": "A22", "a b": None},
    "usstate": {"west virginia": "WV", "Washington, D.C.": "DC", "washington state": "WA"},
    "operator": {"I'd like to speak to a real person please": "operator", "agent": "operator"},
}
SPANISH = {
    "boolean": {"Sí, por favor": True, "si": True, "no gracias": False},
    "digits?length=3": {"cero doble cinco": "055", "123": "123"},
    "number": {
        "ciento cinco": "105",
        "menos siete coma cinco": "-7.5",
        "1.234,5": "1234.5",
        "dieciseis": "16",
    },
    "currency": {
        "doce euros con cincuenta": "EUR12.50",
        "veinte pesos": "20.00",
        "treinta y cinco centavos": "0.35",
    },
    "phone": {"cincuenta y cinco doce treinta y cuatro": "551234", "600 12 30 04": "600123004"},
    "time": {
        "a las tres y cuarto": "0315?",
        "la una menos diez de la tarde": "1250p",
        "15:30": "1530h",
        "las once de la noche": "1100p",
        "mediodía": "1200p",
    },
    "date": {
        "el cinco de marzo de mil novecientos noventa y nueve": "19990305",
        "el próximo viernes": "20270101",
        "primero de mayo": "????0501",
        "pasado mañana": "20270101",
        "5/3/1999": "19990305",
    },
    "creditcard": {"4111 1111 1111 1111": "4111111111111111"},
    "expiry": {"marzo de dos mil veintinueve": "202903"},
    "alphanumeric": {"be siete doble equis": "B7XX", "i griega uve doble": "YW"},
    "usstate": {"nuevo mexico": "NM"},
    "operator": {"quiero hablar con un agente": "operator"},
}
KEYED = {
    "boolean": {"1": True, "2": False, "3": None},
    "boolean?y=7;n=#": {"7": True, "#": False, "1": None},
    "digits?minlength=2;maxlength=3": {"1": None, "007": "007", "1234": None},
    "number": {"042": "42", "12*5": "12.5", "*5": "0.5", "0": "0", "1*2*3": None},
    "currency": {"12*5": "12.50", "7": "7.00", "1*234": None},
    "phone": {"2025550143*27": "2025550143x27"},
    "date": {"20240229": "20240229", "20230229": None, "20241301": None, "20240100": None},
    "time": {"930": "0930?", "1530": "1530h", "0015": "0015h", "2460": None},
    "creditcard": {"378282246310005": "378282246310005", "378282246310006": None},
    "expiry": {"0329": "202903", "032029": "202903", "1329": None},
    "operator": {"0": "operator"},
}


@pytest.mark.parametrize(
    ("language", "mode", "name", "cases"),
    [
        pytest.param(language, mode, name, cases, id=f"{language}-{mode}-{name}")
        for language, mode, table in [
            ("en-US", "voice", ENGLISH),
            ("es-MX", "voice", SPANISH),
            ("fr", "dtmf", KEYED),
        ]
        for name, cases in table.items()
    ],
)
def test_results(language, mode, name, cases):
    compiled = library.builtin(f"builtin:{name}", mode, language)
    assert {text: meaning(compiled, text, mode, WEDNESDAY) for text in cases} == cases


@pytest.mark.parametrize("language", ["en", "es"])
def test_numbers_of_every_size(language):
    compiled, chance = library.builtin("builtin:number", "voice", language), random.Random(1)
    for number in (chance.randrange(10 ** chance.randint(1, 11)) for _ in range(150)):
        assert meaning(compiled, num2words(number, lang=language)) == str(number)
        assert meaning(compiled, str(number)) == str(number)


SHAPES = {
    "date": r"(\d{4}|\?{4})(0[1-9]|1[0-2]|\?\?)([0-3]\d|\?\?)",
    "time": r"(0[1-9]|1[0-2])[0-5]\d[ap?]|([01]\d|2[0-3])[0-5]\dh",
    "currency": r"([A-Z]{3})?(0|[1-9]\d*)\.\d\d",
    "number": r"-?(0|[1-9]\d*)(\.\d+)?",
    "phone": r"\d+(x\d+)?",
    "expiry": r"\d{4}(0[1-9]|1[0-2])",
}


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("name", SHAPES)
def test_every_result_has_the_promised_shape(name, language):
    for compiled in builtin_for_type(name, language):
        (mode,) = compiled.modes
        sentences = compiled.generate(120, mode)
        assert len(sentences) == 120
        assert [
            text for text in sentences if not re.fullmatch(SHAPES[name], meaning(compiled, text, mode))
        ] == []


def test_a_type_gives_the_modes_that_exist():
    assert [each.modes for each in builtin_for_type("digits?length=5")] == [{"voice"}, {"dtmf"}]
    assert [each.modes for each in builtin_for_type("usstate")] == [{"voice"}]


@pytest.mark.parametrize(
    ("type", "language", "event"),
    [
        ("colour", "en-US", "error.unsupported.builtin"),
        ("../en/digits", "en-US", "error.unsupported.builtin"),
        ("date", "tlh", "error.unsupported.language"),
        ("digits?minlength=5;maxlength=3", "en-US", "error.badfetch"),
        ("digits?length=4;minlength=5", "en-US", "error.badfetch"),
        ("digits?length=four", "en-US", "error.badfetch"),
        ("boolean?y=2", "en-US", "error.badfetch"),
    ],
)
def test_refusals(type, language, event):
    with pytest.raises(Event) as raised:
        builtin_for_type(type, language)
    assert raised.value.name == event


def test_a_fixed_length_is_known_to_be_over():
    said, keyed = builtin_for_type("digits?length=3")
    assert said.progress("one two", "voice") == keyed.progress("12", "dtmf") == Progress.EXTENDABLE
    assert said.progress("one double two", "voice") == keyed.progress("122", "dtmf") == Progress.COMPLETE


def test_a_grammar_may_refer_to_a_builtin_and_keeps_its_veto():
    rules = "$main = card $<builtin:grammar/creditcard> {out.card = rules.creditcard};"
    compiled = grammar(abnf(rules, "tag-format <semantics/1.0>;"))
    assert meaning(compiled, "card 4111111111111111") == {"card": "4111111111111111"}
    assert meaning(compiled, "card 4111111111111112") is None


def test_free_text():
    (compiled,) = builtin_for_type("text")
    assert meaning(compiled, "anything  at all") == "anything at all"
    assert compiled.for_recognizer() == OpenSpeech()
