"""Tables as people save them, read into typed rows and written back."""
