"""Short ways to ask the API."""

import csv
import io

import pytest

# For tests of what does not depend on the database's engine.
sqlite_only = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def get(api, path, **query):
    return api.get(f"/api/{path}", params=query).raise_for_status().json()


def table(api, name, **query):
    text = api.get(f"/api/{name}.csv", params=query).raise_for_status().text
    return list(csv.DictReader(io.StringIO(text)))


def edit(api, kind, **fields):
    answer = api.post("/api/edits", json={"kind": kind, **fields})
    assert answer.status_code == 200, answer.text
    return answer.json()


def undo(api, entry, action="undo"):
    return api.post(f"/api/edits/{entry['id']}/{action}", json={}).raise_for_status().json()
