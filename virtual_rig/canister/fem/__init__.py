"""The finite-element model of the host. Only building a model needs it, and pyfe3d."""
