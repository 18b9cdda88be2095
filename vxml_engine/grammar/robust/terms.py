"""The words that people put around an answer, and what each does to it."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from vxml_engine.grammar.words import readings, unaccented


class Role(Enum):
    CONTENT = auto()
    NUMBER = auto()
    FILLER = auto()  # "uh", "I guess"
    CARRIER = auto()  # "I would like to go to"
    NEGATOR = auto()  # "not", "instead of", "less than": the phrase itself is not the answer.
    BOUND = auto()  # "over": a negator of a number, but not in "over to Boston".
    NO = auto()  # Either "no, Austin" or "no onions".
    RETRACTION = auto()  # "no wait": what came before is withdrawn.
    DISMISSAL = auto()  # "never mind": a retraction, but a negator in "never mind Boston".
    EDIT = auto()  # "sorry", "I mean": a retraction, if anything follows.
    DOUBT = auto()  # "I'm not sure": a negator, unless a guess follows.
    CONTRAST = auto()  # "but", "I said": it ends a negation.
    OR = auto()


_TERMS = {
    "en": {
        Role.FILLER: """uh uhh um umm er erm ah eh oh hm hmm mm unk well like so okay ok please thanks
            thank_you you_know i_guess i_think i_suppose i_believe maybe perhaps probably just lets_see
            let_me_see let_me_think hi hello hey yeah yes alright then really why_not if_possible kind_of
            no_problem no_doubt no_worries""",
        Role.CARRIER: """i id im ill we wed me my our you your it its is be am are was that thats this the a
            an to from for in on at of with about would will could can do want wanna need get go going gonna
            have take give make lets say speak talk call try fly flying looking some there fine good""",
        Role.NEGATOR: """not never neither nor none nothing nobody nowhere without except excluding avoid
            hardly dont doesnt didnt wont wouldnt cant cannot couldnt shouldnt mustnt isnt arent wasnt werent
            aint havent hasnt hadnt neednt shant oughtnt mightnt nt non barely either instead_of than
            apart_from aside_from away_from different_from opposed_to outside besides unless no_longer no_more
            no_way no_idea no_clue wrong incorrect mistake is_out before after
            forget skip leave_out take_off get_rid cancel remove delete drop scratch stop exclude omit ignore
            avoiding refuse reject decline hate hated dislike""",
        Role.BOUND: "over under above below beyond at_least at_most up_to until till since past",
        Role.NO: "no nope nah",
        Role.RETRACTION: "no_wait wait_no wait correction oops or_rather",
        Role.DISMISSAL: "scratch_that cancel_that never_mind nevermind",
        Role.EDIT: "sorry actually i_mean i_meant make_that make_it excuse_me",
        Role.DOUBT: "i_dont_know not_sure dunno",
        Role.CONTRAST: "but i_said i_want i_need id_like id_prefer",
        Role.OR: "or",
        Role.NUMBER: """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
            fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
            hundred thousand million billion hundreds thousands millions dozen grand k point half quarter
            minus double triple""",
    },
    "es": {
        Role.FILLER: """eh ehh em ehm mm mmm ah unk este pues bueno vale o_sea a_ver por_favor gracias creo
            creo_que supongo quizas quiza tal_vez hola mire oiga entonces si por_que_no""",
        Role.CARRIER: """yo me mi a al de del el la los las un una en para por con que es seria quiero
            quisiera necesito gustaria voy ir viajar hablar deme prefiero""",
        Role.NEGATOR: """ni nunca jamas nada nadie ningun ninguno ninguna tampoco sin excepto salvo menos
            en_vez_de en_vez_del en_lugar_de en_lugar_del ya_no evitar
            incorrecto mas_de antes despues fuera_de fuera_del aparte lejos odio cancelar cancele quitar quite
            borrar borre eliminar elimine olvide""",
        Role.BOUND: "hasta desde como_maximo como_minimo",
        Role.NO: "no",
        Role.RETRACTION: "no_espera no_espere espera espere mejor_dicho me_equivoque",
        Role.EDIT: "perdon perdone disculpe digo quiero_decir mejor mas_bien",
        Role.DOUBT: "no_se no_estoy_seguro no_estoy_segura",
        Role.CONTRAST: "sino pero dije",
        Role.OR: "o",
        Role.NUMBER: """cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce
            quince veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa cien ciento mil millon
            punto""",
    },
}
_LONGEST_TERM = 3
_CHUNK = re.compile(r"(?:[^\s,;…—]|(?<=\d),(?=\d))+[,;…—]*")


class Term(NamedTuple):
    """A word, or a set phrase such as "I mean"."""

    text: str
    key: str
    role: Role
    pause: bool = False
    """Punctuation follows, as it may in typed input."""


def known(language: str) -> bool:
    return language in _TERMS


def fold(text: str) -> str:
    """Without case, accents or punctuation. Numerals stay as they are."""
    return unaccented(" ".join(readings(text, "")[0]))


@cache
def _roles(language: str) -> dict[str, Role]:
    return {term.replace("_", " "): role for role, some in _TERMS[language].items() for term in some.split()}


def role_of(key: str, language: str) -> Role:
    return _roles(language).get(key) or (Role.NUMBER if re.search(r"\d", key) else Role.CONTENT)


def split(text: str, language: str) -> list[Term]:
    text = text.replace("`", "'")
    chunks = [
        (chunk, key) for chunk in _CHUNK.findall(text) if (key := fold(chunk) or chunk.strip(".,;…—-!?"))
    ]
    terms: list[Term] = []
    at = 0
    while at < len(chunks):
        for size in range(min(_LONGEST_TERM, len(chunks) - at), 0, -1):
            said, key = map(" ".join, zip(*chunks[at : at + size], strict=True))
            if key in _roles(language):
                break
        zero = key == "oh" and terms and terms[-1].role is Role.NUMBER
        terms.append(Term(said, key, Role.NUMBER if zero else role_of(key, language), said[-1] in ",;.…—!?"))
        at += size
    return terms
