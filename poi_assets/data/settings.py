"""Which check-ins an experiment uses, and how they are split."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from poi_assets.settings import Settings

SplitName = Literal[
    "standard",
    "temporal",
    "leave_one_out",
    "cutoff",
    "trajectories",
    "given",
    "random",
    "fold1",
    "fold2",
    "fold3",
    "fold4",
    "fold5",
]
PartName = Literal["train", "trainval", "full"]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class FilterSettings(Settings):
    section = "filters"

    regions: Literal["metro", "state", "city"] = "metro"
    """How regions are drawn from coordinates, for places that have no region of their own."""
    region: tuple[str, ...] = ()
    """Keep only the regions with these names."""
    box: tuple[Latitude, Longitude, Latitude, Longitude] | None = None
    """South, west, north, east. West may exceed east, across the date line."""
    since: date | None = None
    until: date | None = None
    """Local dates, both included."""
    min_poi_tags: int = Field(0, ge=0, le=10**9)
    """Applies only where the data has tags."""
    min_user_checkins: int = Field(0, ge=0, le=10**9)
    min_poi_checkins: int = Field(0, ge=0, le=10**9)
    core: bool = False
    """Repeat the two activity filters until both hold."""
    withhold_pois: float = Field(0, ge=0, lt=1)
    """The share of places whose check-ins all go to the test part, to measure cold start."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.box and self.box[0] > self.box[2]:
            raise ValueError("box is [south, west, north, east], and its south lies north of its north")
        if self.since and self.until and self.since > self.until:
            raise ValueError("since is later than until")
        return self

    def tag(self) -> str:
        return "cut" if self != FilterSettings(regions=self.regions) else ""


Weight = Annotated[float, Field(ge=-100, le=100)]


class EventSettings(Settings):
    """A weight for each event. Above 0 it shows taste, below 0 it rules the place out, and 0 ignores it."""

    section = "events"
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Weight]
    """The weights of the user's own words."""

    visit: Weight = Field(1, gt=0)
    like: Weight = 1
    save: Weight = 0.5
    dislike: float = Field(-1, ge=-100, le=0)
    hide: float = Field(-1, ge=-100, le=0)
    count_as_visits: tuple[str, ...] = ()
    """The user's own words that mean someone went there. Their weight is 1 unless it is given."""
    ratings: bool = True
    """Whether real ratings, where there are some, take the place of visit counts as what is predicted."""

    def weights(self) -> list[tuple[str, float, bool]]:
        """Each event that counts, its weight, and whether it is a visit."""
        visits = {word.lower() for word in ("visit", *self.count_as_visits)} - {"dislike", "hide"}
        given = {word.lower(): value for word, value in self if word not in ("count_as_visits", "ratings")}
        weights = dict.fromkeys(visits, 1.0) | given
        return [(event, weight, event in visits and weight > 0) for event, weight in sorted(weights.items())]


class SplitSettings(Settings):
    section = "split"

    seed: int = Field(0, ge=0, lt=2**31)
    cutoff: date | None = None
    """The first test day of the `cutoff` split; by default, the last fifth of the check-ins is test."""
    validation: float | None = Field(None, ge=0, lt=1)
    test: float | None = Field(None, ge=0, lt=1)
    """Shares of the check-ins. By default each split has its own."""

    @model_validator(mode="after")
    def _leaves_some_to_train_on(self) -> Self:
        if (0.1 if self.validation is None else self.validation) + (
            0.2 if self.test is None else self.test
        ) >= 1:
            raise ValueError("validation and test leave nothing to train on")
        return self

    def cuts(self, validation: float = 0.1, test: float = 0.2) -> dict[str, Decimal]:
        """The shares that come before the validation part and before the test part, given their defaults."""
        before_test = 1 - Decimal(f"{test if self.test is None else self.test:.6f}")
        share = Decimal(f"{validation if self.validation is None else self.validation:.6f}")
        return {"validation_from": before_test - share, "test_from": before_test}


class Portion(Settings):
    """The data that a fit may see. The planner sets it; an experiment file does not."""

    section = "data"

    split: SplitName = "standard"
    part: PartName = "train"

    def tag(self) -> str:
        return "full" if self.part == "full" else f"{self.split}.{self.part}"

    def resolved(self, parts: tuple[str, ...]) -> Portion:
        """What it comes to on a dataset that brings these parts, so that equal fits are made once."""
        split = self.split
        if split == "standard":
            split = "given" if "test" in parts else "temporal"
        elif split == "trajectories" and "test" in parts:
            split = "given"
        # Published figures on trajectories, or on a benchmark with a tune file, come from train alone.
        if self.part == "trainval" and (
            split == "trajectories" or (split == "given" and "validation" in parts)
        ):
            return Portion(split=split, part="train")
        return Portion(split=split, part=self.part)
