"""What to do about each way in which a model service fails, and what to tell the user.

Every vendor's errors are read by their status and body, so that no vendor's package is imported for them.
"""

import json
import re
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from langchain_core.exceptions import ContextOverflowError, ModelError

from sidekick_core.errors import SidekickError
from sidekick_core.models.profile import Profile
from sidekick_core.privacy.detection import hide_keys
from sidekick_core.privacy.vault import redact
from sidekick_core.settings import Settings

LONGEST_WAIT = 60
_NO_CREDIT = ("insufficient_quota", "credit_balance_exhausted", "spend_limit", "billing_error", "credit balance")
_OVERFULL = ("context length", "context_length", "context size", "context window", "maximum context")
# Inside a stream that began with 200, the code is all there is to tell the status by.
_STATUS_OF_CODE = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "server_is_overloaded": 503,
    "overloaded_error": 503,
    "service_unavailable_error": 503,
    "slow_down": 503,
    "server_error": 500,
    "api_error": 500,
    "model_not_found": 404,
    "API_KEY_INVALID": 401,
}
# How LangChain words the Responses API's `response.failed` and `error` events.
_IN_A_RESPONSE = re.compile(
    r"""\w+\(code=['"](?P<code>\w+)['"], message=(['"])(?P<message>.*)\2.*"""
    r"""|(?P<name>[a-z]+(?:_[a-z]+)+): (?P<text>.*)""",
    re.DOTALL,
)
_WAIT_IN_WORDS = re.compile(r"(?:try again|retry) in (?:(\d+)m(?!s))?([\d.]*\d)(ms|s)", re.IGNORECASE)


class StreamCut(ConnectionError):
    """The reply ended without the service's closing signal."""


class NotTheApi(Exception):
    """The address answered 200 with something else. The message is its body, if that was JSON."""


@dataclass(frozen=True)
class Fault:
    advice: str
    tries: int = 1  # how often the call is worth making in all
    wait: float = 0.0  # as the service asked
    reason: str = ""  # in the service's own words
    refused: bool = False  # the request itself is at fault, so one of another shape might pass
    overfull: bool = False
    cap_too_high: bool = False  # the same request might pass if it asked for fewer output tokens


GARBLED = Fault("The model's reply was cut off or garbled. Check your connection, then try again.", 3)


class ModelFailed(SidekickError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.advice)
        self.fault = fault


def is_overfull(error: BaseException) -> bool:
    return isinstance(error, ModelFailed) and error.fault.overfull


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _reason(body: Any) -> str:
    """The innermost message, which a gateway may have wrapped more than once."""
    if isinstance(body, str):
        with suppress(ValueError):
            return _reason(parsed) if isinstance(parsed := json.loads(body), dict | list) else body
        return "" if body.lstrip().startswith("<") else body
    if isinstance(body, list):
        return next(filter(None, map(_reason, body)), "")
    if isinstance(body, dict):
        return _reason([body.get(key) for key in ("error", "metadata", "raw", "message", "detail", "msg")])
    return ""


def _answer(error: BaseException) -> tuple[int, Any, Any]:
    """The status, body and headers that the service sent, as far as the error kept them."""
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        bodies = (getattr(cause, name, None) for name in ("body", "details", "error"))
        body = next(filter(None, bodies), None)
        with suppress(Exception):  # an unread stream has no text
            body = body or response.text  # type: ignore[union-attr]
        statuses = [getattr(source, name, 0) for source in (cause, response) for name in ("status_code", "code")]
        status = next((int(s) for s in statuses if str(s).isdecimal() and 400 <= int(s) < 600), 0)
        if isinstance(cause, ValueError) and (said := _IN_A_RESPONSE.fullmatch(str(cause))):
            body = {"code": said["code"] or said["name"], "message": said["message"] or said["text"]}
        if status or body:
            return status, body, getattr(response, "headers", None) or {}
    return 0, None, {}


def _wait(headers: Any, reason: str) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    if said := _WAIT_IN_WORDS.search(reason):
        return 60 * int(said[1] or 0) + float(said[2]) / (1000 if said[3] == "ms" else 1)
    return 0.0


def _about_the_address(profile: Profile) -> str:
    lacks_version = profile.provider == "openai" and not re.search(r"/v\d", profile.url)
    hint = " Most servers want /v1 at its end." if lacks_version else ""
    where = f" ({profile.vendor.url_setting})" if profile.vendor else ""
    return f"That address is not a model service's API. Check the address{where}, then try again.{hint}"


def _from_answer(error: BaseException, status: int, body: str, wait: float, profile: Profile) -> Fault:
    coded = next((status for code, status in _STATUS_OF_CODE.items() if f'"{code}"' in body), 0)
    status = coded if coded == 401 else status or coded
    if status == 402 or any(sign in body for sign in _NO_CREDIT):
        advice = "The model account is out of credit or has reached its spending limit. Add credit, then try again."
        return Fault(advice, cap_too_high="max_tokens" in body)
    if status == 401:
        return Fault(f"The model service refused the API key. Check the key ({profile.key_setting}), then try again.")
    if status == 413 or (status == 429 and "Request too large" in body):  # no wait would help
        advice = "Start a new conversation, or move to a higher plan."
        return Fault(f"This is more than the model account takes at once. {advice}", overfull=True, cap_too_high=True)
    if status == 429 and re.search(r"\blimit: 0\b", body):  # Gemini names a wait all the same
        return Fault(
            f"The model account's plan does not include this model. Change {profile.name_setting} or the plan."
        )
    if status == 429:
        advice = "The model service's rate limit was reached. Wait a few minutes, then try again."
        return Fault(advice, 4 if wait <= LONGEST_WAIT else 1, wait)
    if isinstance(error, ContextOverflowError) or any(sign in body.lower() for sign in _OVERFULL):
        advice = "Start a new conversation or use a larger model, and set SIDEKICK_CONTEXT_TOKENS to its size."
        return Fault(f"This is too long for the model's context, even when shortened. {advice}", overfull=True)
    if status >= 500 or status in (408, 409) or (isinstance(error, ModelError) and error.is_retryable):
        return Fault("The model service is having trouble. Wait a little, then try again.", 3, min(wait, LONGEST_WAIT))
    if coded == 404 or (status == 404 and (profile.name in body or "model" in body.lower().replace("/models", ""))):
        advice = f"Check {profile.name_setting} and the address, then try again."
        return Fault(f"The model service does not know this model. {advice}")
    if status in (404, 405):
        return Fault(_about_the_address(profile))
    advice = "The model service refused the request. Check its settings or reword the task, then try again."
    return Fault(advice, refused=status != 403)


def _from_silence(error: BaseException, profile: Profile) -> Fault:
    # Four HTTP libraries are behind the vendors, and agree only in how they name their errors.
    kinds = " ".join(kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
    if "Timeout" in kinds:
        advice = "Try again, or raise SIDEKICK_MODEL_TIMEOUT for a slow model."
        return Fault(f"The model did not answer in time. {advice}", 2)
    if not isinstance(error, StreamCut) and re.search("ConnectError|ProxyError|Connector|ConnectionError", kinds):
        check = "that it is running" if profile.is_nearby else "your connection"
        return Fault(f"The model service could not be reached. Check {check} and its address, then try again.", 3)
    return GARBLED


def diagnose(error: BaseException, profile: Profile | None = None) -> Fault:
    """For an error that a call to a model raised."""
    if isinstance(error, ModelFailed):
        return error.fault
    profile = profile or Profile.of(Settings.current())
    status, body, headers = _answer(error)
    if strange := next((cause for cause in _causes(error) if isinstance(cause, NotTheApi)), None):
        body, fault = str(strange), Fault(_about_the_address(profile))
        if re.search(r'"code"\s*:\s*[45]\d\d', body):  # a gateway's own fault, from the right address
            fault = _from_answer(error, int(re.findall(r'"code"\s*:\s*(\d+)', body)[0]), body, 0, profile)
    elif status or body or isinstance(error, ContextOverflowError):
        text = body if isinstance(body, str) else json.dumps(body, default=str)
        fault = _from_answer(error, status, text, _wait(headers, _reason(body)), profile)
    else:
        return _from_silence(error, profile)
    # A refused key is often repeated in part, which no masking would find.
    reason = "" if status == 401 else " ".join(redact(hide_keys(_reason(body), profile.settings.secrets)).split())[:400]
    return replace(fault, reason=reason, advice=f"{fault.advice} It said: “{reason}”" if reason else fault.advice)


def log_unexpected(error: BaseException) -> str:
    """Keep the traceback out of the user's way, and return where it is."""
    path = Settings.current().home / "logs" / "sidekick.log"
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", errors="replace") as log:
        log.write(f"{datetime.now().isoformat()}\n{redact(''.join(traceback.format_exception(error)))}\n")
    return str(path)


def explain(error: BaseException) -> str:
    """A sentence that tells the user what to do."""
    if isinstance(error, SidekickError):
        return str(error)
    return f"Something unexpected went wrong. Try again, and if it comes back, see {log_unexpected(error)}."
