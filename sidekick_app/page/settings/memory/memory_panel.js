const fields = $("form").elements;
let editing;

function edit(id, text = "") {
  editing = id;
  fields.text.value = text;
  fields.save.textContent = id ? "Save" : "Add";
  fields.cancel.hidden = !id;
  fields.text.focus();
}

buttons.edit = (_button, _name, { id, text }) => edit(id, text);
buttons.cancel = afterwards.save_fact = () => edit(null);
afterwards.delete_fact = ({ fact_id: id }) => id === editing && edit(null);
onSubmit((button) => act(button, "save_fact", { fact_id: editing, text: fields.text.value }));
