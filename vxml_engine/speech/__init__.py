"""Recognition and synthesis. A call talks to `client`; the engines run behind it, in worker processes."""
