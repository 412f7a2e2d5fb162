import pytest

from sidekick_app.cli import commands as cli


@pytest.fixture
def run(monkeypatch, capsys):
    """The command in this process, with no terminal. Gives its exit code, standard output and standard error."""
    monkeypatch.setattr(cli, "prepare_terminal", lambda: None)  # the signals and streams are pytest's

    def run(*arguments):
        return cli.main(arguments), *capsys.readouterr()

    return run
