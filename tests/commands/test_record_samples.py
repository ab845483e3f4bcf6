"""The committed sample captures."""

import pytest

from recording import gaps, notes
from support import ROOT, events, facts


@pytest.mark.parametrize("side, registers", [("before", 96), ("after", 168)])
def test_they_are_labelled_and_describe_no_real_machine(side, registers):
    path = ROOT / f"samples/captures/simulated-{side}.hind"
    assert "simulated" in notes(path)["simulated"] and gaps(path) == []
    assert "/" not in str(facts(path)) and "user" not in facts(path)["run"][0]
    assert {event["registers"] for event in events(path, "KERNEL") if "attention" in event["name"]} == {registers}
