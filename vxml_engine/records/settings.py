"""What the operator says about stored calls: the `[records]` table of the configuration."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict, Field


class RecordsSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str | None = Field(None, repr=False)
    """`postgresql://user:password@host/name`. The default is SQLite, in the data folder."""
    retention_days: float = Field(90, ge=0, allow_inf_nan=False)
    """Older calls are deleted; 0 keeps them all."""
    max_events: int = Field(1000, ge=10)
    """Past this, a call's timeline keeps its beginning and its end."""
    spool_megabytes: float = Field(1024, gt=0)
    """The most that may wait on the local disk while the database is out of reach."""
    node_timeout: float = Field(10, gt=0, allow_inf_nan=False)
    """A node that is silent for this many seconds is taken for dead."""
