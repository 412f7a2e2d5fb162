onButtons({
  confirm: (button, id) => act(button, "confirm", { id }),
  revoke: (button, id) => act(button, "revoke", { id }),
});
whileVisible(refresh, 5000);
