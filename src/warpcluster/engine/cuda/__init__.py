"""The sweeps on an NVIDIA GPU. Nothing here is imported unless device="cuda" is asked for."""
