"""An allowed-signers file means for an anchor what it means for a git commit."""

import pytest
from msgspec.structs import replace

from beadlog.projections.audit.anchors import make_anchor
from beadlog.sync.maintenance.signing import sign
from tests.sync.maintenance.test_verify import needs_ssh, new_key


@needs_ssh
@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        (['valid-before="20250101"'], "signed by signer0, whose key has expired"),
        (['valid-before="20240101"'], "does not allow"),
        (['namespaces="git"', 'namespaces="beadlog-anchor"'], "signed by signer1\n"),
        (['namespaces="git"', 'namespaces="file"'], "does not allow"),
        (['valid-before="20250101"', 'valid-after="20250101"'], "signed by signer1\n"),
    ],
)
def test_every_line_of_a_key_counts_as_of_the_anchors_date(team, bd, options, verdict):
    key, allowed = new_key(team.root, "ana")
    public = key.with_suffix(".pub").read_text()
    allowed.write_text("".join(f"signer{n} {each} {public}" for n, each in enumerate(options)))
    with bd.open() as workspace:
        anchor = replace(make_anchor(workspace), created_at="2024-06-01T12:00:00Z")
    (bd.path / "anchor.json").write_text(sign(anchor, str(key)).as_text())

    result = bd.attempt("verify", "--anchor", "anchor.json", "--allowed-signers", allowed)

    assert verdict in result.out + result.err
    assert (result.code == 0) == ("signed by" in verdict)
