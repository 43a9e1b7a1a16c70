import pytest

from tests.models.fused.fitting import fused_of


@pytest.fixture(scope="session")
def fused(city):
    return fused_of(city)
