"""The real editors that the tests type into. `python -m tests.core.browser.hands.libraries` installs them with npm."""

import json
import mimetypes
import shutil
import subprocess

from platformdirs import user_cache_path

from tests.support.http import Response, Server

FOLDER = user_cache_path("sidekick-tests") / "editors"
MODULES = FOLDER / "node_modules"
PACKAGES = (
    "tinymce@8",
    "quill@2",
    "codemirror@6",
    "codemirror5@npm:codemirror@5",
    "monaco-editor@0.58",
    "ace-builds@1",
)


def import_map():
    """Lets a page import the packages by name, with no bundler."""
    imports = {}
    for path in [*MODULES.glob("*/package.json"), *MODULES.glob("@*/*/package.json")]:
        about, name = json.loads(path.read_bytes()), path.parent.relative_to(MODULES).as_posix()
        imports[name] = f"/{name}/{about.get('module', about.get('main'))}"
    return json.dumps({"imports": imports})


class Libraries(Server):
    def handle(self, request):
        path = MODULES / request.path.lstrip("/")
        if ".." in request.path or not path.is_file():
            return super().handle(request)
        kind = "text/javascript" if path.suffix == ".js" else mimetypes.guess_type(path)[0]
        return Response(path.read_bytes(), headers={"Content-Type": f"{kind}; charset=utf-8"})


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    options = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", str(FOLDER)]
    subprocess.run([shutil.which("npm") or "npm", "install", *options, *PACKAGES], check=True)
