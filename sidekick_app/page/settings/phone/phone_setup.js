onButtons({
  code: (button) => act(button, "new_code"),
  disconnect: (button) => act(button, "disconnect"),
});

element.addEventListener("submit", (event) => {
  event.preventDefault();
  act(event.submitter, "connect", { token: event.target.elements.token.value });
});

whileVisible(refresh, 1500);
