"""`admin`: users, units, backups, TLS and Mosquitto."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wildspeed_server.commands.main import PORT, data_option

if TYPE_CHECKING:
    from wildspeed_server.folder import DataFolder
    from wildspeed_server.store import Store


@contextmanager
def _opened(data: Path, *, create: bool = False) -> Iterator[tuple["DataFolder", "Store"]]:
    from wildspeed_server.folder import DataFolder
    from wildspeed_server.store import open_store

    folder = DataFolder.create(data) if create else DataFolder.open(data)
    with open_store(folder) as store:
        yield folder, store


@click.group()
def admin() -> None:
    """Look after a server: users, units, backups, TLS and Mosquitto."""


@admin.command()
@click.argument("name")
@data_option
@click.option(
    "--role",
    type=click.Choice(["viewer", "editor"]),
    help="[default: the user's present role, or viewer for a new user]",
)
@click.password_option(
    envvar="WILDSPEED_PASSWORD", help="Asked for if left out, or taken from WILDSPEED_PASSWORD."
)
def user(name: str, data: Path, role: str | None, password: str) -> None:
    """Add a user, or set one's password and role."""
    from wildspeed_server.store.users import VIEWER, User, list_users, set_user

    with _opened(data, create=True) as (_, store):
        role = role or next((each.role for each in list_users(store) if each.name == name), VIEWER)
        set_user(store, User(name, role), password)
    click.echo(f"{name} can log in as {role}.")


@admin.command()
@data_option
def users(data: Path) -> None:
    """List the users and their roles."""
    from wildspeed_server.store.users import list_users

    with _opened(data) as (_, store):
        for each in list_users(store):
            click.echo(f"{each.name}\t{each.role}")


@admin.command()
@click.argument("name")
@data_option
def remove_user(name: str, data: Path) -> None:
    """Remove a user, and end their logins."""
    from wildspeed_server.store import users

    with _opened(data) as (_, store):
        users.remove_user(store, name)
    click.echo(f"Removed {name}.")


@admin.command()
@data_option
def units(data: Path) -> None:
    """List the units, and why any needs a visit."""
    from wildspeed_server.fleet import list_units

    with _opened(data) as (_, store):
        for unit in list_units(store):
            seen = "revoked" if unit["revoked"] else unit["last_seen"] or "never seen"
            click.echo("\t".join([unit["name"], seen, *unit["attention"]]))


@admin.command()
@click.argument("name")
@data_option
def observer(name: str, data: Path) -> None:
    """Add a read-only MQTT account that hears of each passage, or renew its password."""
    from wildspeed.records.wire import PASSAGES_TOPIC
    from wildspeed_server.brokers.enrolment import add_observer

    with _opened(data, create=True) as (folder, store):
        password, settings = add_observer(folder, store, name), folder.settings()
    click.echo(f"broker\t{settings.broker}\nuser\t{name}\npassword\t{password}")
    click.echo(f"topic\t{PASSAGES_TOPIC}")
    if settings.tls_host:
        click.echo(f"ca_certificate\t{folder.tls_authority}")


@admin.command()
@data_option
def observers(data: Path) -> None:
    """List the observers."""
    from wildspeed_server.brokers.accounts import observer_hashes

    with _opened(data) as (folder, _):
        for name in observer_hashes(folder):
            click.echo(name)


@admin.command()
@click.argument("name")
@data_option
def revoke(name: str, data: Path) -> None:
    """Shut a unit or an observer out. A unit's records stay."""
    from wildspeed_server.brokers import enrolment

    with _opened(data) as (folder, store):
        enrolment.revoke(folder, store, name)
    click.echo(f"Revoked {name}.")


@admin.command()
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
@data_option
def backup(target: Path, data: Path) -> None:
    """Copy the survey to a new data folder, even while the server runs."""
    from wildspeed_server.backup import back_up

    with _opened(data) as (folder, store):
        back_up(folder, store, target)
    click.echo(f"Backed up to {target}. To restore it, give it to `serve --data`.")


@admin.command()
@click.argument("hosts", nargs=-1, required=True)
@data_option
def tls(hosts: tuple[str, ...], data: Path) -> None:
    """Turn on TLS. HOSTS are the server's names or addresses; units dial the first."""
    from wildspeed_server.addresses import BrokerAddress
    from wildspeed_server.brokers.tls import issue_certificate

    with _opened(data, create=True) as (folder, _):
        issue_certificate(folder, hosts)
        port = BrokerAddress.parse(folder.settings().broker).port
        folder.remember(tls_host=hosts[0], broker=BrokerAddress(hosts[0], port, tls=True).url)
    click.echo(
        "TLS is on from the server's next start, and new unit files carry the certificate. "
        "Revoke and enrol again any unit that was enrolled without TLS."
    )


@admin.command()
@data_option
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The address that Mosquitto listens on."
)
@click.option("--port", type=PORT, default=1883, show_default=True)
def mosquitto(data: Path, host: str, port: int) -> None:
    """Write Mosquitto's configuration, access rules and passwords."""
    from wildspeed_server.brokers.mosquitto import write_configuration

    with _opened(data, create=True) as (folder, store), store.writing() as transaction:
        click.echo(write_configuration(folder, transaction.connection, host, port))
