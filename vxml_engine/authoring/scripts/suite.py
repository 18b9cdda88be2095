"""Running many scripts, and finding what they covered."""

from __future__ import annotations

from collections.abc import Callable

from vxml_engine.authoring.coverage import Coverage
from vxml_engine.authoring.outline.site import Site
from vxml_engine.authoring.scripts.phone import Phone
from vxml_engine.authoring.scripts.reader import ScriptError
from vxml_engine.authoring.scripts.runner import Result, run_script
from vxml_engine.authoring.scripts.steps import Script, Setup, Step
from vxml_engine.authoring.scripts.text_phone import TextPhone
from vxml_engine.authoring.target import Target, Targets

PhoneMaker = Callable[[Target, Setup], Phone]


class Suite:
    def __init__(self, targets: Targets, app: str | None = None, phone: PhoneMaker = TextPhone) -> None:
        """`app` replaces the one that each script names."""
        self.coverage = Coverage()
        self._targets, self._app, self._phone = targets, app, phone

    def target_of(self, script: Script) -> Target:
        if not (location := self._app or script.setup.app):
            cause = "there is no index.vxml in this folder or above it; name the app with `app` or --app"
            raise ScriptError(cause, script.path, script.line)
        target = self._targets.get(location)
        target.seen = target.seen or {}
        return target

    async def run(self, script: Script) -> Result:
        result = await run_script(script, self._phone(self.target_of(script), script.setup))
        self.coverage.add(each for each in result.history if not isinstance(each, Step))
        return result

    async def sites(self) -> list[Site]:
        """Each app that was called. Of one on a server, only the pages that the calls were given."""
        return [await Site(target, offline=True).read() for target in self._targets.found.values()]
