"""All that Sidekick needs from Gradio and that has no public interface.

Gradio is held to one minor version for the sake of this file. Run its test before raising that bound.
"""

from pathlib import Path

import gradio as gr
from gradio import tunneling, utils
from starlette.requests import HTTPConnection


def is_hosted_notebook() -> bool:
    return utils.colab_check() or utils.is_hosted_notebook()


def upload_folder() -> Path:
    return Path(utils.get_upload_folder()).resolve()


def end_tunnel(blocks: gr.Blocks) -> None:
    for tunnel in tunneling.CURRENT_TUNNELS:
        if tunnel.share_token == blocks.share_token:
            tunnel.kill()


def calm_idle_queue(blocks: gr.Blocks) -> None:
    """Gradio polls it each millisecond, which costs 7% of a core. These are its own figures for Windows."""
    blocks._queue.sleep_when_free, blocks._queue.progress_update_sleep_when_free = 0.05, 0.1


def has_login(request: HTTPConnection) -> bool:
    return request.app.auth is not None or request.app.auth_dependency is not None


async def is_let_in(request: HTTPConnection) -> bool:
    return bool(await request.app.is_authenticated(request))


def login_refusal(request: HTTPConnection) -> dict[str, object]:
    """The body of a 401 on which Gradio's page goes back to its login form."""
    return {"detail": {"error": "Not authenticated", "auth_message": request.app.blocks.auth_message}}
