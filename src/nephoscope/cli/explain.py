from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nephoscope.cli import options
from nephoscope.cli.terminal import show, tell
from nephoscope.errors import needs_extra
from nephoscope.files import refuse_to_overwrite


def explain(
    images: Annotated[list[Path], Argument(metavar="IMAGE", help="Frames to explain.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .png, .jpg, .svg or .pdf file.")
    ],
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="M", help="A run or 'bundled'. Repeat it to compare models."),
    ] = None,
    own: Annotated[
        list[str] | None,
        Option("--arch", metavar="MODULE:CLASS", help="Your own class, if a run is made of one."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw where each level of a model looks for its sky type.

    Examples:
      nephoscope explain frame.jpg -o heat.png
      nephoscope explain a.jpg b.jpg --model runs/rve --model bundled -o heat.png
    """
    with needs_extra("train"):
        from nephoscope.networks.own import import_class
        from nephoscope.training.explain import draw_explanations, explain_all

    if not overwrite:
        refuse_to_overwrite(output)
    for arch in own or ():
        import_class(arch)
    explanations = explain_all(images, models or ["bundled"])
    draw_explanations(explanations, output)
    for each in explanations:
        weights = ", ".join(f"{name} {share:.2f}" for name, share in each.level_weights.items())
        answer = f"{each.image}, {each.model}: {each.sky_type}"
        show(f"{answer}; C-MoE weights: {weights}" if weights else answer)
    tell(f"Wrote {output}")
