"""Loop regions: their language, and the machine that runs them until native code is ready."""
