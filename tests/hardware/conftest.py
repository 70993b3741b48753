from support.loopback import cloud  # noqa: F401
