"""PyTorch modules, captured in one forward pass on the meta device."""
