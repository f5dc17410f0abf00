"""What every job's settings share. One model feeds the widget, the command's flags and saved files."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

Method = Literal["default", "paper", "intrinsic", "nonlinear"]

MethodSetting = Annotated[
    Method,
    Field(
        title="Method",
        description="Default is the most accurate. The others are for comparison: GOPS MS as its paper "
        "wrote it, and the paper's two rivals, intrinsic and nonlinear mean shift.",
    ),
]

DRAWN: dict[str, Any] = {"drawn": True}
"""Marks a field that is drawn on the picture or given in a file. It has no control and no flag."""


def is_drawn(field: FieldInfo) -> bool:
    return field.json_schema_extra == DRAWN


class Settings(BaseModel):
    """A field's title is its label, its description is its tooltip, and its bounds limit its control."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
