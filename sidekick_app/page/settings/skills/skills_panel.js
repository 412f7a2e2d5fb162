const form = $("form");
const fields = form.elements;
const [heading, refusal] = [form.querySelector("h3"), form.querySelector(".trouble")];

function closeForm() {
  form.hidden = true;
  $(`[data-key="open_skill ${CSS.escape(heading.textContent)}"]`)?.focus();
}

Object.assign(afterwards, {
  open_skill({ name }, files) {
    [heading.textContent, fields.text.value, fields.code.value, form.hidden] = [name, files.text, files.code, false];
    tell(refusal);
    fields.text.focus();
  },
  save_files: closeForm,
  delete_skill: ({ name }) => name === heading.textContent && closeForm(),
});
buttons.cancel = closeForm;
onSubmit((button) => act(button, "save_files", { name: heading.textContent, text: fields.text.value, code: fields.code.value }, refusal));
