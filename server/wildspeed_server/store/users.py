"""The people who may log in, and their logins."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, insert, select

from wildspeed.durations import DAY_S
from wildspeed.errors import WildspeedError
from wildspeed_server.errors import NotFoundError
from wildspeed_server.store.database import Store
from wildspeed_server.store.tables import logins, users

EDITOR, VIEWER = "editor", "viewer"
MIN_PASSWORD_LENGTH = 10
LOGIN_LIFE_S = 30 * DAY_S

# HTTP Basic credentials cannot carry a colon in the name.
_NAME = re.compile(r"[^\x00-\x1f:]{1,100}")
# OWASP's setting for small servers: 19 MiB for each check.
_hasher = PasswordHasher(time_cost=2, memory_cost=19_456, parallelism=1)


@dataclass(frozen=True)
class User:
    name: str
    role: str


def set_user(store: Store, user: User, password: str) -> None:
    """Add a user, or change one's role and password and end their logins."""
    if not _NAME.fullmatch(user.name):
        raise WildspeedError("A user's name has 1 to 100 characters, and no colon.")
    if len(password) < MIN_PASSWORD_LENGTH:
        raise WildspeedError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    row = {"name": user.name, "role": user.role, "password_hash": _hasher.hash(password)}
    with store.writing() as transaction:
        transaction.upsert(users, [row])
        transaction.connection.execute(delete(logins).where(logins.c.user_name == user.name))


def remove_user(store: Store, name: str) -> None:
    with store.writing() as transaction:
        transaction.connection.execute(delete(logins).where(logins.c.user_name == name))
        if not transaction.connection.execute(delete(users).where(users.c.name == name)).rowcount:
            raise NotFoundError(f"No user is called {name}. `wildspeed admin users` lists them.")


def list_users(store: Store) -> list[User]:
    with store.reading() as connection:
        rows = connection.execute(select(users.c.name, users.c.role).order_by(users.c.name))
        return [User(*row) for row in rows]


def check_password(store: Store, name: str, password: str) -> User | None:
    row = None
    if _NAME.fullmatch(name):
        with store.reading() as connection:
            row = connection.execute(select(users).where(users.c.name == name)).first()
    if row is None:
        # As slow as a real check, so that timing does not tell who has an account.
        _hasher.hash(password)
        return None
    try:
        _hasher.verify(row.password_hash, password)
    except VerificationError:
        return None
    return User(row.name, row.role)


def log_in(store: Store, user: User) -> str:
    """A new login's token, of which only a hash is kept."""
    token, now_s = secrets.token_urlsafe(32), time.time()
    login = {"token_hash": _hash(token), "user_name": user.name, "end_unix_s": now_s + LOGIN_LIFE_S}
    with store.writing() as transaction:
        transaction.connection.execute(delete(logins).where(logins.c.end_unix_s < now_s))
        transaction.connection.execute(insert(logins), login)
    return token


def log_out(store: Store, token: str) -> None:
    with store.writing() as transaction:
        transaction.connection.execute(delete(logins).where(logins.c.token_hash == _hash(token)))


def logged_in_user(store: Store, token: str) -> User | None:
    query = (
        select(users.c.name, users.c.role)
        .join(logins, logins.c.user_name == users.c.name)
        .where(logins.c.token_hash == _hash(token), logins.c.end_unix_s > time.time())
    )
    with store.reading() as connection:
        row = connection.execute(query).first()
    return User(*row) if row else None


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
