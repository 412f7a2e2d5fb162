"""What a server says of its models."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

import requests

from sidekick_core.errors import SidekickError
from sidekick_core.models.faults import NotTheApi, diagnose
from sidekick_core.models.profile import Profile
from sidekick_core.net.http import request

LISTING_SECONDS = 10


def headers_for(profile: Profile) -> dict[str, str]:
    if profile.provider == "anthropic":
        return {"x-api-key": profile.key, "anthropic-version": "2023-06-01"}
    if profile.provider == "google_genai":
        return {"x-goog-api-key": profile.key}
    return {"Authorization": f"Bearer {profile.key}"} if profile.key else {}


def _ask(profile: Profile, url: str, body: dict[str, str] | None = None) -> requests.Response:
    method, headers = "POST" if body else "GET", headers_for(profile)
    response = request(method, url, json=body, headers=headers, seconds=LISTING_SECONDS, allow_redirects=False)
    response.raise_for_status()
    return response


def shown_by_ollama(profile: Profile) -> dict[str, Any]:
    """Empty if the server is another kind, or fails. The call to the model will then say what is wrong."""
    with suppress(requests.RequestException, TypeError, ValueError):
        return dict(_ask(profile, f"{profile.url.removesuffix('/v1')}/api/show", {"model": profile.name}).json())
    return {}


async def with_size(profile: Profile) -> Profile:
    """The profile with a local model's number of parameters, which Ollama and llama.cpp report."""
    return replace(profile, parameters=await asyncio.to_thread(_parameters, profile)) if profile.is_local else profile


def _parameters(profile: Profile) -> float | None:
    unreported = requests.RequestException, LookupError, TypeError, ValueError
    with suppress(*unreported):
        return float(shown_by_ollama(profile)["model_info"]["general.parameter_count"])
    if profile.provider == "openai":
        with suppress(*unreported):
            entries = _ask(profile, f"{profile.url}/models").json()["data"]
            named = [entry for entry in entries if entry["id"] == profile.name]
            (entry,) = named or entries  # llama.cpp gives its one model to any name
            return float(entry["meta"]["n_params"])
    return None


def list_models(profile: Profile) -> list[str]:
    if not profile.vendor:
        return []
    try:
        return sorted(_names(_ask(profile, profile.url + profile.vendor.listing)))
    except (requests.RequestException, NotTheApi) as error:
        raise SidekickError(diagnose(error, profile).advice) from error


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
