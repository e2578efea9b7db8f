"""Two judges' verdicts on an artifact, on a stream of their own."""
