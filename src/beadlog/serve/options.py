"""Where a server listens, and whom it answers."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address

from msgspec import Struct

from beadlog.eventstore.errors import Refusal

Ip = IPv4Address | IPv6Address


class Options(Struct, frozen=True, kw_only=True):
    """The flags of `bd serve`."""

    addr: str = "127.0.0.1:0"
    allow_non_loopback: bool = False
    auth_token_file: str | None = None
    insecure_no_auth: bool = False
    allowed_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (self.address[0].is_loopback or self.allow_non_loopback):
            raise Refusal(
                f"--addr {self.addr} is not a loopback address",
                hint="to serve other machines, add --allow-non-loopback and --auth-token-file",
            )
        if self.insecure_no_auth and (self.auth_token_file or not self.allow_non_loopback):
            raise Refusal(
                "--insecure-no-auth goes only with --allow-non-loopback, and with no token file",
                hint="leave it out",
            )
        if self.auth_token_file == "":
            raise Refusal("--auth-token-file is empty", hint="name the file that holds the tokens")
        if self.allow_non_loopback and not (self.auth_token_file or self.insecure_no_auth):
            raise Refusal(
                "--allow-non-loopback needs --auth-token-file or --insecure-no-auth",
                hint="without a token, whoever reaches the port can change every issue",
            )
        for host in self.allowed_hosts:
            if not (ip_of(host) or re.fullmatch(r"[\w.-]+", host, re.ASCII)):
                raise Refusal(
                    f"invalid --allowed-host {host!r}",
                    hint="give a bare name or IP, with no port, scheme or wildcard",
                )

    @property
    def address(self) -> tuple[Ip, int]:
        found = re.fullmatch(r"([0-9.]+|\[.+\]):([0-9]{1,5})", self.addr)
        if not (found and (ip := ip_of(found[1])) and int(found[2]) < 1 << 16):
            raise Refusal(
                f"invalid --addr {self.addr!r}",
                hint="give a numeric IP and a port, such as 127.0.0.1:8080 or [::1]:0",
            )
        return ip, int(found[2])


def ip_of(host: str) -> Ip | None:
    with suppress(ValueError):
        return ip_address(host.removeprefix("[").removesuffix("]"))
    return None
