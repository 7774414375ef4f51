"""Every public call that takes arguments documents them, and its result."""

import inspect
import re

import pytest

import napari_celltranspose


def public_calls():
    for name in napari_celltranspose.__all__:
        exported = getattr(napari_celltranspose, name)
        calls = [exported]
        if inspect.isclass(exported):
            calls = [call for name, call in inspect.getmembers(exported) if name[0] != "_"]
        for call in calls:
            if (inspect.isfunction(call) or inspect.ismethod(call)) and arguments(call):
                yield pytest.param(call, id=call.__qualname__)


def arguments(call):
    return [name for name in inspect.signature(call).parameters if name != "self"]


@pytest.mark.parametrize("call", list(public_calls()))
def test_a_public_call_documents_its_arguments_and_result(call):
    _, _, rest = (inspect.getdoc(call) or "").partition("\nParameters\n----------\n")
    entries = re.findall(r"^[\w*, ]+?(?= :|$)", rest.partition("\n\n")[0], re.MULTILINE)
    assert sorted(re.findall(r"\w+", " ".join(entries))) == sorted(arguments(call))
    has_result = inspect.signature(call).return_annotation != "None"
    assert ("\nReturns\n-------\n" in rest) == has_result
