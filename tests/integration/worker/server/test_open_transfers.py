import threading

from sqlalchemy import event

from worker.intake import open_transfers as holds_module
from worker.intake.open_transfers import Hold, Holds, add_holds
from worker.store.tables import transfers


def test_a_hold_that_is_renewed_while_it_ends_keeps_its_row(site, monkeypatch):
    holds, hold = Holds(site.settings, site.database), Hold("1.2.3", "token")

    def receive_an_image():
        if not holds.renew(hold):
            with site.database.writing() as connection:
                add_holds(connection, [hold], 60)
        holds.linger(hold)

    receive_an_image()
    sender = threading.Thread(target=receive_an_image)

    def interrupt(_connection):
        if not sender.ident:
            sender.start()
            sender.join(0.3)

    event.listen(site.database.engine, "begin", interrupt)
    with monkeypatch.context() as patch:
        patch.setattr(holds_module, "IDLE_SECONDS", 0)
        holds.tick()
    sender.join()
    holds.tick()
    assert site.count(transfers) == 1
    holds.let_go("token")
    holds.tick()
    assert site.count(transfers) == 0
