"""Short functions, in-place forms and other names. What they are made of is converted elsewhere."""

MARK = "eager"
