from vxml_engine.interpreter.trace import Thrown
from vxml_engine.server.logs import log_trace


def test_an_error_that_the_app_catches_is_a_warning_without_the_caller_s_input(caplog):
    log_trace("call", Thrown("nomatch"))
    log_trace("call", Thrown("error.badfetch", message="pin=4321 gave 500", outline="HTTP status 500"))
    (line,) = caplog.records
    assert (line.levelname, line.fields["cause"]) == ("WARNING", "HTTP status 500")
    assert "4321" not in str(line.fields)
