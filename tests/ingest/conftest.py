import pytest

from fairness.session import audit_settings


@pytest.fixture(scope="module")
def spark(spark):
    with audit_settings(spark):
        yield spark
