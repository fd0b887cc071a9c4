"""Every chat pays for the manifest, whether or not it measures anything."""

import json

from tvp_engine.jobs.handover import tokens_in
from tvp_mcp.protocol.manifest import INSTRUCTIONS, manifest


def test_the_fixed_manifest_and_its_instructions_are_under_seven_thousand_tokens():
    assert tokens_in(json.dumps(manifest())) + tokens_in(INSTRUCTIONS) < 7000
