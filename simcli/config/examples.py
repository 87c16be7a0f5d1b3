"""The example configs that ship with simcli."""

from pathlib import Path

from simcli.errors import InputError
lazy from simcli.validation_messages import suggest_name


def list_examples() -> dict[str, Path]:
    """Return the paths by name. They are inside the package in a wheel, and beside it in git."""
    package = Path(__file__).parents[1]
    root = package if (package / "configs").is_dir() else package.parent
    paths = sorted(root.glob("configs/*.yaml"), key=lambda path: path.stem)
    return {path.stem: path for path in paths}


def read_descriptions() -> dict[str, str]:
    """Return the comment on the first line of each example, by name."""
    return {
        name: path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        for name, path in list_examples().items()
    }


def write_example(name: str) -> Path:
    """Copy the example `name` to the working directory, without overwriting a file."""
    examples = list_examples()
    name = name.lower().removesuffix(".yaml")
    if name not in examples:
        raise InputError(f"unknown example {name!r}; {suggest_name(name, examples)}")
    path = Path(examples[name].name)
    try:
        with path.open("xb") as file:
            file.write(examples[name].read_bytes())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path
