"""What the suites share: peers, inputs, timing and the table."""
