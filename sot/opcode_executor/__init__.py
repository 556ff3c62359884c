"""SOT mode: simulates bytecode to capture graphs, and resumes Python where it must."""
