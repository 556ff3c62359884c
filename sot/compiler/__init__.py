"""Graph to plan: fusion, kernel building, and memory planning."""
