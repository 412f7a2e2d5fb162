onButtons({ revoke: (button, id) => act(button, "revoke", { id }) });
whileVisible(refresh, 5000);
