"""The browser's process, its way out to the network, its logins and its live screen."""
