"""A control as the live page describes it (describe.js)."""

from pydantic import BaseModel


class Field(BaseModel):
    label: str
    type: str = ""
    value: str  # masked if secret
    secret: str = ""  # "password", "code" or "card"
    digest: str = ""  # stands for a secret value
    is_code: bool = False  # it is in an editor for code


class Control(BaseModel):
    role: str  # "page" when nothing has the keyboard
    url: str = ""
    frame_url: str = ""
    names: list[str] = []  # its label first, then its visible text, its pictures' names and its tooltip
    hints: str = ""  # words in its id and classes
    href: str = ""
    scripted: bool = False
    is_button: bool = False  # or a link, by its markup: `role` calls anything else that is pressed a button too
    disclosure: bool = False  # it only opens and closes something
    pops_up: bool = False  # it opens a menu or a picker
    expanded: bool = False
    restyled: bool = False  # hidden behind a drawing of itself, but still able to take the keyboard
    read_only: bool = False
    field: Field | None = None
    options: list[tuple[str, str]] = []  # a native dropdown's labels and values
    in_form: bool = False
    submits: bool = False
    posts: bool = False
    action: str = ""
    fields: list[Field] = []  # of its form, or standing beside it
    default_button: "Control | None" = None  # what Enter presses
    in_search: bool = False
    in_dialog: bool = False
    heading: str = ""
    around: str = ""
    around_hints: str = ""
    row: str = ""
    about: str = ""  # the thing that it acts on: its row, or the title of its note or page
    question: str = ""  # what its dialog says, without the buttons
    page_text: str = ""  # for a control that sends a form

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    def posting(self) -> "Control":
        """This control, if it turned out to post a form."""
        return self.model_copy(update={"submits": True, "posts": True})
