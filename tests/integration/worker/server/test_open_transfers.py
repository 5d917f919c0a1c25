import threading

from sqlalchemy import event

from worker.intake import open_transfers as module
from worker.intake.open_transfers import OpenTransfers, TransferKey, insert_transfers
from worker.store.tables import transfers


def test_a_transfer_that_is_renewed_while_it_ends_keeps_its_row(site, monkeypatch):
    open_transfers, key = OpenTransfers(site.settings, site.database), TransferKey("1.2.3", "token")

    def receive_an_image():
        if not open_transfers.renew(key):
            with site.database.writing() as connection:
                insert_transfers(connection, [key], 60)
        open_transfers.keep_open(key)

    receive_an_image()
    sender = threading.Thread(target=receive_an_image)

    def interrupt(_connection):
        if not sender.ident:
            sender.start()
            sender.join(0.3)

    event.listen(site.database.engine, "begin", interrupt)
    with monkeypatch.context() as patch:
        patch.setattr(module, "IDLE_SECONDS", 0)
        open_transfers.tick()
    sender.join()
    open_transfers.tick()
    assert site.count(transfers) == 1
    open_transfers.close("token")
    open_transfers.tick()
    assert site.count(transfers) == 0
