"""The browser tools that the model is offered."""
