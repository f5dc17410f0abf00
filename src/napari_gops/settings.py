"""What every job's settings share. One model feeds the widget, the command's flags and saved files."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["default", "paper", "intrinsic", "nonlinear"]

MethodSetting = Annotated[
    Method,
    Field(
        title="Method",
        description="Default is the most accurate. The others are for comparison: GOPS MS as its paper "
        "wrote it, and the paper's two rivals, intrinsic and nonlinear mean shift.",
    ),
]


class Settings(BaseModel):
    """A field's title is its label, its description is its tooltip, and its bounds limit its control."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
