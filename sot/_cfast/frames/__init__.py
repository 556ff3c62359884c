"""Takes over Python frames: the hook, dispatch, and when translating pays."""
