from tests.reading.conftest import spark  # noqa: F401
