"""What fails here needs mending before Gradio's bound is raised. The login's part is tested by logging in."""

import inspect
import tomllib
from importlib.metadata import version

from gradio import queueing, tunneling
from packaging.requirements import Requirement
from packaging.version import Version

from sidekick_app.server import gradio_internals
from tests.support import ROOT


def test_no_untried_minor_version_can_be_installed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (bound,) = (each.specifier for each in map(Requirement, project["dependencies"]) if each.name == "gradio")
    tried = Version(version("gradio"))
    assert tried in bound
    assert not any(f"{tried.major}.{tried.minor + step}" in bound for step in (-1, 1))


def test_the_queue_sleeps_by_the_names_that_are_set(ui):
    before = dict(vars(ui._queue))
    gradio_internals.calm_idle_queue(ui)
    assert vars(ui._queue).keys() == before.keys()
    for name in ("sleep_when_free", "progress_update_sleep_when_free"):
        assert f"sleep(self.{name})" in inspect.getsource(queueing.Queue)


def test_a_real_tunnel_is_found_by_its_pages_token(ui, tunnels, monkeypatch):
    ended = []
    monkeypatch.setattr(tunneling.Tunnel, "kill", lambda tunnel: ended.append(tunnel))
    ours, other = (tunneling.Tunnel("127.0.0.1", 1, "127.0.0.1", 1, token, None) for token in (ui.share_token, "x"))
    tunnels += [ours, other]
    gradio_internals.end_tunnel(ui)
    assert ended == [ours]
    assert "CURRENT_TUNNELS.append(self)" in inspect.getsource(tunneling.Tunnel)
    tunnels.clear()


def test_the_upload_folder_and_hosted_notebooks_are_known(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Interactive")
    assert gradio_internals.upload_folder() == tmp_path.resolve() and gradio_internals.is_hosted_notebook()
