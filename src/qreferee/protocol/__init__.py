"""The protocol: its schema, seeds, plan, freeze and verification."""
