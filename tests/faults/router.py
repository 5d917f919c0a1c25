"""The hospital's side: seeded phantom studies, sent by C-STORE and STOW-RS until each is acknowledged."""

import queue
import random
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace

import httpx2
import numpy as np

from pipeline.dicom.header import Patient
from pipeline.phantoms.dicom import Exam, save
from pipeline.phantoms.screen import ScreenStyle
from pipeline.phantoms.study import random_study
from tests.support.serving import CLOSING, MULTIPART, part

SECRETS = ("Quenneville", "MRN-55", "ACC-77")
NECKS = 8
SMALL_SCREEN = ScreenStyle(rows=300, columns=400)
LATE_SHARE, BROKEN_SHARE, RESENT_SHARE = 0.1, 0.03, 0.05
LATE_SECONDS = 2
RETRY_SECONDS = 0.2
STORED, TRY_LATER = {0x0000, 200}, {0xA700, 503, 507}


class Router:
    """Studies are made as they are asked for, so that a fault which misses can always have another."""

    def __init__(self, folder, seed, ports):
        self.folder = folder
        self.studies = 0
        self.acknowledged = set()
        self.in_flight = {}
        """By protocol, a token of the transfer that waits for its status."""
        self.refusals = 0
        self.errors = []
        self._ports = ports
        self._random = random.Random(seed)
        self._necks = [
            random_study(seed * NECKS + n, nodules=n % 3, healthy=2, screen=SMALL_SCREEN)
            for n in range(NECKS)
        ]
        self._lanes = {self._store: queue.Queue(), self._stow: queue.Queue()}
        self._late = []
        self._closed = threading.Event()
        self._http = httpx2.Client(trust_env=False, verify=False, timeout=60)
        for send, lane in self._lanes.items():
            threading.Thread(target=self._run, args=(send, lane), daemon=True).start()

    @property
    def busy(self):
        return any(lane.unfinished_tasks for lane in self._lanes.values())

    def send_up_to(self, studies):
        while self.studies < studies:
            self.send_one()

    def send_one(self):
        self.studies += 1
        paths = self._write_study(self.studies)
        lane = self._random.choice(list(self._lanes.values()))
        if self._random.random() < LATE_SHARE:
            self._late.append((time.monotonic() + LATE_SECONDS, lane, [paths.pop()]))
        lane.put(paths + paths[:1] * (self._random.random() < RESENT_SHARE))
        self.send_late(time.monotonic())

    def send_late(self, now):
        while self._late and self._late[0][0] <= now:
            _, lane, paths = self._late.pop(0)
            lane.put(paths)

    def close(self):
        self._closed.set()

    def _write_study(self, number):
        neck = self._random.choice(self._necks)
        patient = Patient(f"MRN-55{number}", "", "Quenneville^Ada", self._random.randint(10, 80))
        exam = Exam(f"fault run {number}", patient, accession=f"ACC-77{number}")
        chosen = self._random.sample(neck.images, self._random.randint(2, min(3, len(neck.images))))
        datasets = replace(neck, exam=exam, images=chosen).datasets()
        if self._random.random() < BROKEN_SHARE:
            datasets[0].PixelData = np.zeros(1000, np.uint8).tobytes()
        return [save(each, self.folder / f"{number}-{each.InstanceNumber}.dcm") for each in datasets]

    def _run(self, send, lane):
        while not self._closed.is_set():
            with suppress(queue.Empty):
                paths = lane.get(timeout=RETRY_SECONDS)
                while paths and not self._closed.is_set():
                    try:
                        send(paths)
                    except (httpx2.TransportError, OSError, RuntimeError):
                        pass
                    except Exception as error:  # noqa: BLE001
                        self.errors.append(repr(error))
                        paths.clear()
                    self.in_flight.pop(send.__name__, None)
                    time.sleep(RETRY_SECONDS if paths else 0)
                lane.task_done()

    def _store(self, paths):
        with self._ports().association() as association:
            if not association.is_established:
                return
            association.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while paths:
                self.in_flight["_store"] = object()
                status = association.send_c_store(paths[0]).get("Status")
                del self.in_flight["_store"]
                if not self._settle(paths, status):
                    return

    def _stow(self, paths):
        while paths:
            self.in_flight["_stow"] = object()
            body = part(paths[0].read_bytes()) + CLOSING
            answer = self._http.post(
                f"{self._ports().url}/dicom-web/studies", content=body, headers=MULTIPART
            )
            del self.in_flight["_stow"]
            if not self._settle(paths, answer.status_code):
                return

    def _settle(self, paths, status):
        """An acknowledged file is never sent again, so nothing can make up for its loss."""
        if status in STORED:
            self.acknowledged.add(paths.pop(0))
            return True
        if status in TRY_LATER:
            self.refusals += 1
        elif status is not None:
            raise ValueError(f"status {status} would make a real sender give up")
        return False
