"""Time svmopt beside its peers, each in its own time-limited process, and print Markdown tables."""

import argparse
from pathlib import Path

from bench import (
    certifying,
    combinations,
    everyday,
    family,
    kernel,
    linear,
    maros_meszaros,
    paths,
    proving,
    quantile,
    variants,
)
from bench.running import Settings

from svmopt.base.threads import thread_count

PARTS = {
    part.__name__: part
    for part in [
        everyday.everyday,
        everyday.classes,
        everyday.startup,
        kernel.training,
        kernel.prediction,
        kernel.sweep,
        combinations.kernels,
        paths.paths,
        kernel.large,
        family.estimators,
        quantile.losses,
        variants.variants,
        variants.definitions,
        variants.fair,
        linear.tall,
        linear.sparse,
        linear.cluster,
        certifying.programs,
        proving.proofs,
    ]
}
FILES = ["letter.scale", "phishing", "magic04.data", "w8a", "a9a", "heart_scale", "svmguide1"]


def main() -> None:
    """Read the options and run the parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help=f"the folder with {', '.join(FILES)} and, for programs and proofs, maros-meszaros/; "
        "without it, generated problems",
    )
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=list(PARTS), help="the parts to run"
    )
    parser.add_argument("--threads", type=int, default=thread_count())
    parser.add_argument("--cache-size", type=float, default=2000, metavar="MB")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--time-limit", type=float, default=300, metavar="S", help="for each process"
    )
    options = vars(parser.parse_args())
    parts = options.pop("only")
    settings = Settings(**options)
    if settings.data:
        needed = FILES if set(parts) - {"programs", "proofs"} else []
        missing = [name for name in needed if not (settings.data / name).is_file()]
        if "programs" in parts and not maros_meszaros.files(settings.data):
            missing.append("maros-meszaros/*.mat")
        if missing:
            parser.error(f"{settings.data} lacks {', '.join(missing)}")
    print(f"{settings.threads} threads, a cache of {settings.cache_size:g} MB.")
    for name in parts:
        PARTS[name](settings)


if __name__ == "__main__":
    main()
