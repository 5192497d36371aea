"""The prototext parser: `scanner` builds a tree, `legacy_schema` upgrades it, and `binder` fills messages."""
