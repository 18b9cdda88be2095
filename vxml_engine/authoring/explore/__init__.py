"""Walking an app by itself, to find the calls that go wrong."""
