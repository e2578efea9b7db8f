"""`bd serve`."""

from importlib.util import find_spec

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.eventstore.errors import Refusal


@parsing.command("serve")
@click.option(
    "--addr", metavar="IP:PORT", default="127.0.0.1:0", help="Where to listen; port 0 for any."
)
@click.option("--allow-non-loopback", is_flag=True, help="Allow an IP that other machines reach.")
@click.option(
    "--auth-token-file",
    metavar="FILE",
    envvar="BEADS_SERVE_TOKEN_FILE",
    help="Require one of its lines as a bearer token.",
)
@click.option("--insecure-no-auth", is_flag=True, help="Serve other machines without a token.")
@click.option(
    "--allowed-host",
    "allowed_hosts",
    metavar="NAME",
    multiple=True,
    help="Also answer under this host name.",
)
@needs("no_server")
def command(
    app: App,
    addr: str,
    auth_token_file: str | None,
    allowed_hosts: tuple[str, ...],
    *,
    allow_non_loopback: bool,
    insecure_no_auth: bool,
) -> None:
    """Serve bd's HTTP API until interrupted."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise Refusal(
            "`bd serve` needs starlette and uvicorn, which are not installed",
            hint="install the extra beadlog[serve], as in `pipx install '.[serve]'` from a clone",
        )
    from beadlog.serve.options import Options
    from beadlog.serve.running import Server

    options = Options(
        addr=addr,
        allow_non_loopback=allow_non_loopback,
        auth_token_file=auth_token_file,
        insecure_no_auth=insecure_no_auth,
        allowed_hosts=allowed_hosts,
    )
    server = Server(app.workspace, options)
    server.stop_on_signals()
    app.output.raw(f"bd serve: listening on {server.url}\n")
    app.output.flush()
    server.run()
