"""Every public name has a docstring in the numpydoc form, and its examples give what they show."""

import doctest
import inspect
import re

import pytest

import fastknots as fk
from bench import ROOT
from fastknots import sklearn

NAMES = {name: getattr(module, name) for module in (fk, sklearn) for name in module.__all__}


def members(owner):
    """Those that the package defines, and not those of its base classes from elsewhere."""
    for base in owner.__mro__[::-1]:
        if base.__module__.startswith("fastknots"):
            yield from ((name, one) for name, one in vars(base).items() if name[0] != "_" or name == "__call__")


CLASSES = {name: one for name, one in NAMES.items() if inspect.isclass(one) and not issubclass(one, tuple)}
MEMBERS = {
    f"{name}.{member}": one
    for name, owner in CLASSES.items()
    for member, one in members(owner)
    if inspect.isfunction(one) or (hasattr(one, "__get__") and not member.endswith("_request"))
}
PUBLIC = NAMES | MEMBERS


def listed(docstring, section):
    found = re.search(rf"^{section}\n-+\n(.*?)(?:\n\n|\Z)", docstring, re.DOTALL | re.MULTILINE)
    heads = re.findall(r"^\S.*", found[1], re.MULTILINE) if found else []
    return {name.strip("* ") for head in heads for name in head.partition(" : ")[0].split(",")}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_documents_what_it_takes_and_gives(name):
    public = PUBLIC[name]
    docstring = inspect.cleandoc(public.__doc__)
    assert docstring.partition("\n")[0].endswith(".")
    if inspect.isfunction(public) or (name.startswith(("Spline", "KnotT", "Settings")) and name in CLASSES):
        assert listed(docstring, "Parameters") == set(inspect.signature(public).parameters) - {"self"}
    if inspect.isfunction(public):
        returned = str(public.__annotations__["return"])
        assert not re.search(r"\bAny\b(?!, \.\.\.)", returned)
        assert bool(listed(docstring, "Returns")) == (returned != "None")
        assert ">>>" in docstring or name in MEMBERS
    if hasattr(public, "_fields"):
        assert listed(docstring, "Attributes") == set(public._fields)


@pytest.mark.parametrize("name", [name for name, public in PUBLIC.items() if ">>>" in public.__doc__])
def test_a_docstrings_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_reference_lists_every_public_name():
    page = (ROOT / "docs" / "reference.md").read_text()
    assert set(re.findall(r"auto(?:function|class|exception):: (?:\w+\.)*(\w+)", page)) == set(NAMES)
