from tests.pipeline.conftest import _light, another_day, light

__all__ = ["_light", "another_day", "light"]
