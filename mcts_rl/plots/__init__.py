"""Pictures, drawn without a display and written atomically."""
