"""Nothing is ever downloaded."""


def refuse_pretrained(pretrained: bool) -> None:
    if pretrained:
        raise ValueError(
            "sot downloads no weights: build the model with pretrained=False, then call "
            "model.set_state_dict(sot.load(path)) with Paddle's .pdparams file"
        )
