from tests.debug.conftest import python  # noqa: F401
