"""The models that a server offers."""

import requests

from sidekick_core.errors import SidekickError
from sidekick_core.models.choice import Choice
from sidekick_core.models.faults import NotTheApi, diagnose
from sidekick_core.net.http import request

LISTING_SECONDS = 10


def headers_for(choice: Choice) -> dict[str, str]:
    if choice.provider == "anthropic":
        return {"x-api-key": choice.key, "anthropic-version": "2023-06-01"}
    if choice.provider == "google_genai":
        return {"x-goog-api-key": choice.key}
    return {"Authorization": f"Bearer {choice.key}"} if choice.key else {}


def list_models(choice: Choice) -> list[str]:
    if not choice.vendor:
        return []
    try:
        url = choice.url + choice.vendor.listing
        response = request("GET", url, headers=headers_for(choice), seconds=LISTING_SECONDS, allow_redirects=False)
        response.raise_for_status()
        return sorted(_names(response))
    except (requests.RequestException, NotTheApi) as error:
        raise SidekickError(diagnose(error, choice).advice) from error


def _names(response: requests.Response) -> list[str]:
    try:
        found = response.json()
        entries = found if isinstance(found, list) else found["data" if "data" in found else "models"] or []
        return [
            (entry.get("id") or entry["name"]).removeprefix("models/")
            for entry in entries
            if "generateContent" in entry.get("supportedGenerationMethods", ["generateContent"])
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NotTheApi(response.text if "json" in response.headers.get("content-type", "") else "") from None
