"""The panel's Qt widgets. They display state and collect input; the decisions are made in `scene`."""
