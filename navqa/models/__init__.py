"""Model back ends. Each loads its weights at the first cache miss."""
