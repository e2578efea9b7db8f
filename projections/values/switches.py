"""Settings that are on or off."""

TRUE_WORDS = ("1", "t", "true", "yes", "on")


def is_on(setting: str | None) -> bool:
    return (setting or "").lower() in TRUE_WORDS
