"""An Office file as a PDF in its own layout, by LibreOffice if the user has it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.errors import SidekickError

_USUAL_PLACES = ("/Applications/LibreOffice.app/Contents/MacOS", r"C:\Program Files\LibreOffice\program")
# A document can link to a picture on the web or anywhere on the disk, which would be fetched and printed.
_SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
<prop oor:name="DisableMacrosExecution"><value>true</value></prop></item></oor:items>"""


def office_program() -> str | None:
    return shutil.which("soffice") or shutil.which("soffice", path=os.pathsep.join(_USUAL_PLACES))


def _run(_data: bytes, _name: str, command: list[str]) -> None:
    subprocess.run(command, stdin=subprocess.DEVNULL, check=False)


def office_pdf(data: bytes, name: str, kind: str) -> bytes:
    if not (program := office_program()):
        raise SidekickError(
            f"Turning {name} into a PDF in its own layout needs LibreOffice, which is not installed. Tell the user, "
            "who can install it or export the PDF from Office. write_file can set the text as a PDF in a plain layout."
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (profile := Path(folder, "profile", "user")).mkdir(parents=True)  # the user's own may be in use
        (profile / "registrymodifications.xcu").write_text(_SETTINGS, encoding="utf-8")
        (source := Path(folder, f"document.{kind}")).write_bytes(data)
        command = [program, f"-env:UserInstallation={profile.parent.as_uri()}", "--headless", "--convert-to", "pdf"]
        in_subprocess(_run, b"", name, [*command, "--outdir", folder, str(source)])
        if not source.with_suffix(".pdf").is_file():
            raise SidekickError(f"LibreOffice could not open {name}. Its part for this kind of file may be missing.")
        return source.with_suffix(".pdf").read_bytes()
