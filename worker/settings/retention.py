"""The settings of retention. By default nothing is removed."""

from pydantic import BaseModel, Field


class RetentionSettings(BaseModel):
    retention_days: float | None = Field(
        default=None,
        gt=0,
        le=36_500,
        description="Removes a finished study's images, all but its key images, this many days after its "
        "last image, result or review. Unset, age removes nothing.",
    )
    retention_free_mb: int | None = Field(
        default=None,
        ge=1,
        description="While the spool's disk has fewer megabytes free, does the same to the oldest finished "
        "studies, whatever their age. Set it well above THYRAD_MIN_FREE_MB. No effect on S3.",
    )
    retention_unsigned: bool = Field(
        default=False,
        description="Counts a study that no reader has begun as finished too, for a site that signs "
        "its reports elsewhere.",
    )

    @property
    def retains_all(self) -> bool:
        return self.retention_days is None and self.retention_free_mb is None
