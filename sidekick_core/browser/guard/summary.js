// Runs in every frame before the page's own scripts. Says what an action is about, for its card.
