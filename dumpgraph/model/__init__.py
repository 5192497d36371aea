"""A frontend with its callbacks, and the hooks through which it calls them."""
