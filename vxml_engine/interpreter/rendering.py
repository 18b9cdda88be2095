"""A `<prompt>` to the segments that a Channel plays (section 4.1): values are taken as it is queued."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Iterable
from dataclasses import replace
from itertools import groupby

from vxml_engine.document.schema import seconds
from vxml_engine.document.tree import Element
from vxml_engine.events import Event
from vxml_engine.interpreter import prosody
from vxml_engine.interpreter.frame import Frame, located
from vxml_engine.interpreter.limits import ITERATION
from vxml_engine.interpreter.messages import check_language, word
from vxml_engine.interpreter.prompts import Audio, Mark, Prompt, Segment, Speech, Voice
from vxml_engine.interpreter.resources import fetch_audio, resolve
from vxml_engine.interpreter.trace import MASK, Prompted
from vxml_engine.script.scope import check_name

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z0-9\0])")
_PRIVATE = "\0"
"""Marks text from a `<value>` until it becomes a segment. XML cannot hold this character."""
_EDGE = "\1"
"""Marks where markup starts or ends. A word never spans it (SSML section 1.2)."""
_EDGE_IN_WORD = re.compile(r"(?<=[\w*])\x01+(?=[\w*\0])")


async def queue_prompt(element: Element, frame: Frame) -> None:
    get, properties, page = element.get, frame.properties, frame.page
    base = resolve(page.base, base) if (base := get("xml:base")) else page.base
    language = get("xml:lang") or page.language
    if page.document.strict:
        check_language(language)
    rendering = _Rendering(frame, base)
    await rendering.add(element.children, prosody.plain_voice(language))
    rendering.end_speech()
    if lexicons := element.elements("lexicon"):
        from vxml_engine.interpreter.pronunciation import pronounce

        rendering.segments = await pronounce(rendering.segments, lexicons, frame, base)
    prompt = Prompt(
        tuple(rendering.segments),
        element.flag("bargein", properties["bargein"]),
        get("bargeintype") or properties["bargeintype"],  # type: ignore[arg-type]
    )
    timeout = seconds(time) if (time := get("timeout")) else properties["timeout"]
    frame.session.caller.queue(prompt, rendering.told(), timeout)


def chosen_branch(element: Element, frame: Frame) -> tuple[Element | str, ...]:
    """The content of the first branch of an `<if>` whose condition holds."""
    for branch in element.elements():
        try:
            if frame.scope.test(branch.get("cond")):
                return branch.children
        except Event as event:
            raise located(event, branch.where) from None
    return ()


async def iterations(element: Element, frame: Frame) -> AsyncIterator[None]:
    """Give the variable of a `<foreach>` each value in turn."""
    scope, name = frame.scope, check_name(frame.need(element, "item"))
    for value in scope.each(frame.need(element, "array")):
        await frame.session.budget.spend(ITERATION, element.where)
        if scope.depth_of(name) > 0:
            scope.assign(name, value)
        else:
            scope.declare(name, value)
        yield


class _Rendering:
    def __init__(self, frame: Frame, base: str) -> None:
        self.segments: list[Segment] = []
        self._frame = frame
        self._base = base
        self._choice: Element | None = None
        """The one being enumerated."""
        self._voice: Voice | None = None
        self._pending: list[str] = []
        self._text: list[str] = []
        self._outline: list[str] = []
        self._audio: list[tuple[str, str]] = []
        self._fallback: list[str] = []

    def told(self) -> Prompted:
        private = self._frame.page.private
        return Prompted(
            _collapse(self._text),
            MASK if private else _collapse(self._outline),
            tuple([url for url, _ in self._audio]),
            tuple([MASK if private else outline for _, outline in self._audio]),
            _collapse(self._fallback) if self._audio else "",
            not self._frame.properties["vxml.sensitive"],
        )

    async def add(self, content: Iterable[Element | str], voice: Voice) -> None:
        for child in content:
            if isinstance(child, str):
                self._speak(child, voice)
            else:
                try:
                    await self._add_element(child, voice)
                except Event as event:
                    raise located(event, child.where) from None

    async def _add_element(self, element: Element, voice: Voice) -> None:
        frame = self._frame
        if (language := element.get("xml:lang")) and frame.page.document.strict:
            check_language(language)
        match element.tag:
            case "value":
                await self._add_value(element, voice)
            case "say-as" | "sub":
                self._mark_edge()
                self._speak_words(element, element.get("alias") or self._plain_text(element), voice)
                self._mark_edge()
            case "audio":
                await self._add_audio(element, voice)
            case "enumerate":
                await self._enumerate(element, voice)
            case "foreach":
                async for _ in iterations(element, frame):
                    await self.add((*element.children, " "), voice)
            case "if":
                await self.add(chosen_branch(element, frame), voice)
            case "break":
                self._append(prosody.pause(element))
            case "mark":
                self._append(Mark(frame.need(element, "name", "nameexpr")))
            case "phoneme":
                self._pronounce(element, voice)
            case "p" | "s":
                self.end_speech()
                await self.add(element.children, prosody.adjusted(voice, element))
                self.end_speech()
            case "emphasis" | "prosody" | "speak" | "voice" | "prompt":
                self._mark_edge()
                await self.add(element.children, prosody.adjusted(voice, element))
                self._mark_edge()
            case _:
                from vxml_engine.interpreter.executable import execute

                await execute((element,), frame)

    async def _add_value(self, element: Element, voice: Voice) -> None:
        source = self._frame.need(element, "expr")
        if self._choice and source.strip() == "_prompt":
            await self._add_choice(self._choice, voice)
        elif (text := self._plain_text(element)) == "[object Object]" and self._frame.scope.is_recording(
            source
        ):
            await self._add_audio(element, voice)  # As VoiceXML 1.0 plays one.
        else:
            self._speak_words(element, text, voice)

    def _mark_edge(self) -> None:
        for pieces in (self._pending, self._text, self._fallback, self._outline):
            pieces.append(_EDGE)

    def _speak(self, text: str, voice: Voice, private: bool = False) -> None:
        if voice is not self._voice and text.strip():
            if voice != self._voice:
                self._flush()
            self._voice = voice
        self._text.append(text)
        self._fallback.append(text)
        self._outline.append(MASK if private else text)
        if private or self._frame.page.private:
            text = _PRIVATE + text.replace(" ", " " + _PRIVATE)
        self._pending.append(text)

    def _speak_words(self, element: Element, text: str, voice: Voice) -> None:
        values = [each.get("expr", "").strip() for each in element.walk() if each.tag == "value"]
        if kind := element.get("interpret-as"):
            from vxml_engine.interpreter.say_as import say_as

            text = say_as(text, kind, element.get("format"), voice.language)
        self._speak(text, voice, private=any(not self._choice or source != "_dtmf" for source in values))

    def _plain_text(self, element: Element | str) -> str:
        if isinstance(element, str):
            return element
        if element.tag == "value":
            return self._frame.scope.text(self._frame.need(element, "expr")).replace(_PRIVATE, " ")
        return "".join(map(self._plain_text, element.children))

    def _pronounce(self, element: Element, voice: Voice) -> None:
        self._flush()
        start = len(self.segments)
        self._speak_words(element, self._plain_text(element), voice)
        self._flush()
        if element.get("alphabet", "ipa") == "ipa" and len(self.segments) == start + 1:
            speech = self.segments[start]
            assert isinstance(speech, Speech)
            self.segments[start] = replace(speech, phonemes=element.get("ph"))

    async def _add_audio(self, element: Element, voice: Voice) -> None:
        frame, audio = self._frame, None
        source = element.get("expr")
        reference = frame.scope.plain(source) if source else element.get("src", "")
        if reference is None:
            return
        if isinstance(reference, dict) and (number := reference.get("$recording$")) is not None:
            recording = frame.session.recording(number)
            audio = Audio(f"recording:{number}", recording.data, recording.media_type, private=True)
        elif reference != "" and not frame.session.caller.released:
            audio = await fetch_audio(frame, element, str(reference), self._base)
        if audio:
            self._append(audio)
            self._audio.append((audio.url, MASK if source else audio.url.partition("?")[0]))
            self._fallback.append(element.text + " ")
        else:
            await self.add((" ", *element.children, " "), voice)

    async def _enumerate(self, element: Element, voice: Voice) -> None:
        outer = self._frame
        choices = outer.item.choices if outer.item else ()
        if self._choice or not choices:
            raise Event("error.semantic", "<enumerate> has no choices or options to list here")
        has_template = any(not isinstance(child, str) or child.strip() for child in element.children)
        self._frame = outer.with_scope(outer.scope.enter())
        for index, choice in enumerate(choices):
            self._choice = choice
            keys = " ".join("".join(choice.get("dtmf", "").split()))
            if has_template:
                self._frame.scope.store({"_prompt": _collapse([choice.text]), "_dtmf": keys})
                if not keys or choice.elements("grammar"):
                    self._frame.scope.assign("_dtmf", None)
                await self.add((*element.children, " "), voice)
            elif keys and "voice" not in outer.properties["inputmodes"]:
                self._speak(f" {word('for', voice.language)} ", voice)
                await self._add_choice(choice, voice)
                self._speak(f", {word('press', voice.language)} {keys}. ", voice)
            else:
                self._speak("; " if index else " ", voice)
                await self._add_choice(choice, voice)
        self._frame, self._choice = outer, None

    async def _add_choice(self, choice: Element, voice: Voice) -> None:
        plain = not any(child.tag != "grammar" for child in choice.elements())
        await self.add([choice.text.strip()] if plain else choice.children, voice)

    def _append(self, segment: Segment) -> None:
        self.end_speech()
        self.segments.append(segment)

    def end_speech(self) -> None:
        self._flush()
        self._text.append(" ")
        self._fallback.append(" ")
        self._outline.append(" ")

    def _flush(self) -> None:
        """Sentences without a value become segments of their own, as their sound may be cached."""
        text, self._pending = _collapse(self._pending), []
        if not text or self._voice is None:
            return
        sentences = _SENTENCE_END.split(text) if _PRIVATE in text else [text]
        for private, run in groupby(sentences, lambda sentence: _PRIVATE in sentence):
            if spoken := _collapse([" ".join(run).replace(_PRIVATE, "")]):
                self.segments.append(Speech(spoken, self._voice, private))


def _collapse(pieces: list[str]) -> str:
    if _EDGE in (text := "".join(pieces)):
        text = _EDGE_IN_WORD.sub(" ", text).replace(_EDGE, "")
    return " ".join(text.split())
