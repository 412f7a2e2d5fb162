"""The vendors that Sidekick speaks to natively, as data. This imports none of their packages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Vendor:
    label: str
    key_settings: tuple[str, ...]
    url_setting: str
    url: str
    listing: str  # the path, below the address, that lists its models
    context_tokens: int  # for a model that the price library does not know
    suggested_model: str = ""
    keys_page: str = ""


# By LangChain's name for the provider, which is also the name of its module in providers/.
VENDORS = {
    "openai": Vendor(
        "OpenAI",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
        "/models",
        272_000,
        "gpt-5.4-mini",
        "https://platform.openai.com/api-keys",
    ),
    "anthropic": Vendor(
        "Anthropic",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
        "/v1/models?limit=1000",
        168_000,
        "claude-haiku-4-5",
        "https://console.anthropic.com/settings/keys",
    ),
    "google_genai": Vendor(
        "Gemini",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
        "/v1beta/models?pageSize=1000",
        272_000,
        "gemini-flash-latest",
        "https://aistudio.google.com/apikey",
    ),
    "ollama": Vendor("Ollama", ("OLLAMA_API_KEY",), "OLLAMA_HOST", "http://localhost:11434", "/api/tags", 32_000),
}
