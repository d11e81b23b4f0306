import json

import pytest

from corpusvec.storage.errors import StoreBusyError
from corpusvec.storage.store import lease
from corpusvec.storage.store.files import Files


def test_a_silent_holder_on_another_host_is_replaced_and_fenced_off(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "SILENCE_SECONDS", 0.1)
    files = Files.at(tmp_path)
    holder = {"job": "run", "host": "elsewhere", "process_space": "", "pid": 1, "beat": "0"}
    files.write({"leases/7": json.dumps(holder).encode()})
    stalled = lease.Lease(files, 7)
    stalled.check()
    with lease.hold_lease(files, "update"), pytest.raises(StoreBusyError, match="taken over"):
        stalled.check()
