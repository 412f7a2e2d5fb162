import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings, save_settings

TEXT = '# Mes clés préférées\r\nexport OPENAI_API_KEY = "sk-abc" \r\nSIDEKICK_MAIL_PASSWORD=pa${ss}word\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_env_as_editors_save_it_is_read_and_kept_when_saving(tmp_path, encoding):
    (tmp_path / ".env").write_bytes(TEXT.encode(encoding))
    save_settings({"SIDEKICK_MODEL": "it's \\ #mine"})
    settings = Settings.load()
    assert settings.get("OPENAI_API_KEY") == "sk-abc"
    assert settings.get("SIDEKICK_MAIL_PASSWORD") == "pa${ss}word"
    assert settings.model == settings.evaluator_model == "it's \\ #mine"


@pytest.mark.parametrize("value", ["é", "密码", "пароль", "C:\\Users\\Zoë\\new", "£5"])
def test_a_few_letters_beyond_ascii_are_not_misread(tmp_path, value):
    (tmp_path / ".env").write_text(f"SIDEKICK_MAIL_PASSWORD={value}\n", encoding="utf-8")
    assert Settings.load().get("SIDEKICK_MAIL_PASSWORD") == value


def test_the_environment_comes_first(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("SIDEKICK_MODEL=saved", encoding="utf-8")
    monkeypatch.setenv("SIDEKICK_MODEL", "given")
    assert Settings.load().model == "given"


@pytest.mark.parametrize(
    ("url", "api"),
    [("", "responses"), ("https://api.openai.com/v1", "responses"), ("http://localhost:11434/v1", "chat")],
)
def test_the_api_follows_the_address(url, api):
    assert Settings({}).overriding(OPENAI_BASE_URL=url).api == api


@pytest.mark.parametrize("value", ["0,50", "$1", "-1", "nan", "0"])
def test_a_bad_number_is_named(value):
    with pytest.raises(SidekickError, match="SIDEKICK_MAX_DOLLARS"):
        Settings({"SIDEKICK_MAX_DOLLARS": value}).number("SIDEKICK_MAX_DOLLARS", 1)
