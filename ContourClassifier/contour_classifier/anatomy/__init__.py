"""The organs that geometry can identify."""
