"""A plug-in's settings class, as a table of experiment files."""

from functools import cache
from typing import Any, ClassVar

from poi_assets.errors import UserError
from poi_assets.plugins.interface import Plugin
from poi_assets.settings import Settings
from poi_assets.store.user_class import UserClass, blaming


class PluginSettings(Settings):
    """Mixed into the user's class. As a stage's parameter, it stands for the trial's plug-in."""

    section: ClassVar[str] = "plugin"
    user_class: ClassVar[UserClass]

    def tag(self) -> str:
        fields = type(self).model_fields
        changed = {name: value for name, value in self if value != fields[name].default and name != "seed"}
        return "_".join(
            f"{name}-{value:.4g}" if isinstance(value, float) else f"{name}-{value}"
            for name, value in changed.items()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A Dask worker imports the class for itself."""
        return _rebuilt, (self.user_class, self.model_dump(exclude_unset=True))


def _rebuilt(user_class: UserClass, values: dict[str, Any]) -> Settings:
    return settings_of(user_class)(**values)


def declared_settings(plugin: type, name: str) -> type[Settings]:
    """The class's own `Settings`, once the class has been found to be a plug-in."""
    if not issubclass(plugin, Plugin):
        raise UserError(f"{name} must derive from poi_assets.plugins.Plugin.")
    if missing := sorted(plugin.__abstractmethods__):
        raise UserError(f"{name} has no method {' or '.join(missing)}.")
    own = getattr(plugin, "Settings", Settings)
    if not (isinstance(own, type) and issubclass(own, Settings)):
        raise UserError(f"{name}.Settings must derive from poi_assets.plugins.Settings.")
    for key, field in own.model_fields.items():
        if isinstance(field.get_default(call_default_factory=True), list | dict | set) or key == "search":
            raise UserError(
                f"{name}.Settings.{key} must be a number, text or a tuple. Write `search` without a type."
            )
    for key, space in own.search.items():
        is_range = isinstance(space, tuple) and len(space) == 2 and space[0] <= space[1]
        if key not in own.model_fields or not (is_range or (isinstance(space, list) and space)):
            raise UserError(
                f"{name}.Settings.search has {key!r}. It maps settings to (low, high) or to a list."
            )
    return own


@cache
def settings_of(user_class: UserClass) -> type[Settings]:
    own = declared_settings(user_class.load(), user_class.name)
    bases = (PluginSettings,) if own is Settings else (own, PluginSettings)
    with blaming(user_class.name, "in its Settings"):
        return type(
            own.__name__,
            bases,
            {"__module__": own.__module__, "section": user_class.name, "user_class": user_class},
        )
