"""Is this the same structure? Explicit alignments of molecules and crystals."""
