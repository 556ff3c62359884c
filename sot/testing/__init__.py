"""For testing models under `to_static`, in both of its modes.

The pytest plugin is `sot.testing.plugin`. Nothing else here needs pytest.
"""

from .cases import Dy2StTestBase
from .comparing import assert_same_as_plain
from .modes import enable_to_static_guard, test_ast_only, test_default_mode_only, test_sot_only

__all__ = [
    "Dy2StTestBase",
    "assert_same_as_plain",
    "enable_to_static_guard",
    "test_ast_only",
    "test_default_mode_only",
    "test_sot_only",
]
__dir__ = __all__.copy
