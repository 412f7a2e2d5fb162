"""Jobs of many items: code that calls tools through the door, with `each` and `extract`."""
