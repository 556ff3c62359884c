"""The two ways in which a tape can be out of date."""


def already_freed() -> SystemError:
    return SystemError(
        "backward has already run through this graph and freed it; "
        "pass retain_graph=True to the first call if there is to be a second"
    )


def check_version(version: int, snapshot: int) -> None:
    if version != snapshot:
        raise RuntimeError(
            "(PermissionDenied) Tensor '' used in gradient computation has been modified by an "
            f"inplace operation. Its version is {version} but the expected version is {snapshot}. "
            "Write to a clone of it instead. [Hint: Expected tensor_version == "
            f"wrapper_version_snapshot, but received tensor_version:{version} != "
            f"wrapper_version_snapshot:{snapshot}.]"
        )
