"""What to do about each way in which a model service fails, and what to tell the user."""

import traceback
from dataclasses import dataclass
from datetime import datetime

import httpx2
import openai
from langchain_core.exceptions import ContextOverflowError, ModelError, ModelRefusalError
from pydantic import ValidationError

from sidekick_core.errors import SidekickError
from sidekick_core.privacy.vault import redact
from sidekick_core.settings import Settings

LONGEST_WAIT = 60
_NO_CREDIT = ("insufficient_quota", "credit_balance_exhausted", "spend_limit", "exceeded your current quota")
_OVERFULL = ("context length", "context_length", "context size", "context window", "maximum context")


class StreamCut(ConnectionError):
    """The reply ended without the service's closing signal."""


@dataclass(frozen=True)
class Fault:
    advice: str
    tries: int = 1  # how often the call is worth making in all
    wait: float = 0.0  # as the service asked


def is_overfull(error: BaseException) -> bool:
    from_service = isinstance(error, openai.APIError) and any(sign in str(error).lower() for sign in _OVERFULL)
    return from_service or isinstance(error, ContextOverflowError)


def _retry_after(error: BaseException) -> float:
    try:
        return float(error.response.headers["retry-after"])  # type: ignore[attr-defined]
    except (AttributeError, KeyError, ValueError):
        return 0.0


def diagnose(error: BaseException) -> Fault | None:
    """None for an error that did not come from the model service."""
    # OpenRouter reports a failure during generation inside a 200, with the status as its code.
    status = str(getattr(error, "status_code", None) or getattr(error, "code", ""))
    text = f"{error} {getattr(error, 'type', '')} {getattr(error, 'code', '')}"
    if status == "402" or any(sign in text for sign in _NO_CREDIT):
        return Fault(
            "The model account is out of credit or has reached its spending limit. Add credit, then try again."
        )
    if status == "401":
        return Fault("The model service refused the API key. Check the key (OPENAI_API_KEY), then try again.")
    if status == "404" or "model_not_found" in text:
        return Fault(
            "The model service does not know this model. Check SIDEKICK_MODEL and the address, then try again."
        )
    if is_overfull(error):
        return Fault(
            "This is too long for the model's context, even when shortened. Start a new conversation or use a "
            "larger model, and set SIDEKICK_CONTEXT_TOKENS to its size."
        )
    if status == "429" or "rate_limit_exceeded" in text:
        wait = _retry_after(error)
        advice = "The model service's rate limit was reached. Wait a few minutes, then try again."
        return Fault(advice, 4 if wait <= LONGEST_WAIT else 1, wait)
    if isinstance(error, openai.APITimeoutError | httpx2.TimeoutException | TimeoutError):
        return Fault(
            "The model did not answer in time. Try again, or raise SIDEKICK_MODEL_TIMEOUT for a slow model.", 2
        )
    if isinstance(error, StreamCut | httpx2.TransportError):
        return Fault("The model's reply was cut off. Check your connection, then try again.", 3)
    if isinstance(error, openai.APIConnectionError):
        return Fault(
            "The model service could not be reached. Check your connection and its address, then try again.", 3
        )
    if status.startswith("5") or status in ("408", "409") or (isinstance(error, ModelError) and error.is_retryable):
        return Fault("The model service is having trouble. Wait a little, then try again.", 3)
    if isinstance(error, ValidationError) and error.title == "AIMessage":
        return Fault("The model's reply could not be read. Try again, or choose a model that is better with tools.", 3)
    if isinstance(error, ModelRefusalError):
        return Fault("The model refused to answer. Reword the request and try again.")
    if isinstance(error, openai.APIError):
        said = error.body.get("message", error) if isinstance(error.body, dict) else error
        return Fault(
            f"The model service refused the request: “{redact(str(said))[:300]}” Check its settings, then try again."
        )
    return None


def log_unexpected(error: BaseException) -> str:
    """Keep the traceback out of the user's way, and return where it is."""
    path = Settings.current().home / "logs" / "sidekick.log"
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", errors="replace") as log:
        log.write(f"{datetime.now().isoformat()}\n{redact(''.join(traceback.format_exception(error)))}\n")
    return str(path)


def about_the_evaluator(advice: str) -> str:
    """The same advice, for an evaluator that has a model of its own."""
    return advice.replace("SIDEKICK_MODEL ", "SIDEKICK_EVALUATOR_MODEL ")


def explain(error: BaseException) -> str:
    """A sentence that tells the user what to do."""
    if isinstance(error, SidekickError):
        return str(error)
    if fault := diagnose(error):
        return fault.advice
    return f"Something unexpected went wrong. Try again, and if it comes back, see {log_unexpected(error)}."
