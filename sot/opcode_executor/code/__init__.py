"""Code objects: decoding, flow analysis and resume code. Only here do Python versions differ."""
