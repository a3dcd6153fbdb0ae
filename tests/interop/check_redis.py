"""Exchanges HyperLogLogs with the server that ROUGHLY_REDIS_SERVER names, over a Unix socket of its own."""

import os
import random
import socket
import subprocess
import tempfile
import time
import unittest

from tool import roughly, texts

COUNTS = [0, 1, 10, 100, 1_000, 1_500, 2_000, 10_000, 100_000]


def elements(count):
    noise = random.Random(count)
    return [b"", *(noise.randbytes(noise.randrange(1, 70)) for _ in range(count // 2)), *texts(count // 2)][:count]


class Redis(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        path = os.path.join(folder, "socket")
        server = subprocess.Popen(
            [os.environ["ROUGHLY_REDIS_SERVER"], "--port", "0", "--unixsocket", path, "--save", "",
             "--appendonly", "no", "--dir", folder], stdout=subprocess.DEVNULL)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.terminate)
        cls.connection = cls.enterClassContext(socket.socket(socket.AF_UNIX))
        deadline = time.monotonic() + 60
        while cls.connection.connect_ex(path) != 0:
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("the server did not start")
            time.sleep(0.05)
        cls.connection.settimeout(60)
        cls.replies = cls.enterClassContext(cls.connection.makefile("rb"))

    def call(self, *words):
        words = [word.encode() if isinstance(word, str) else word for word in words]
        self.connection.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words))
        line = self.replies.readline().rstrip()
        self.assertFalse(line.startswith(b"-"), line)
        if line.startswith(b"$"):
            return self.replies.read(int(line[1:]) + 2)[:-2]
        return int(line[1:]) if line.startswith(b":") else line

    def made_by_server(self, key, keys):
        self.call("DEL", key)
        self.call("PFADD", key, *keys)
        return self.call("GET", key)

    def registers(self, value):
        """As the server reads them. Sparse strings are not canonical, so it is made to write the dense one."""
        self.call("SET", "dense", b"HYLL" + bytes(11) + b"\x80" + bytes(12_288))
        self.call("SET", "given", value)
        self.call("PFMERGE", "dense", "given")
        return self.call("GET", "dense")[16:]

    def test_a_written_sketch_has_the_servers_registers_and_count(self):
        for count in COUNTS:
            for precision in (14, 16):
                with self.subTest(count=count, precision=precision):
                    theirs = self.made_by_server("theirs", elements(count))
                    ours = roughly("redis", elements(count), size=precision).image
                    self.assertEqual(self.registers(ours), self.registers(theirs))
                    self.call("SET", "ours", ours)
                    self.assertEqual(self.call("PFCOUNT", "ours"), self.call("PFCOUNT", "theirs"))

    def test_a_read_sketch_has_the_servers_count(self):
        for count in COUNTS:
            with self.subTest(count=count):
                value = self.made_by_server("theirs", elements(count))
                theirs = self.call("PFCOUNT", "theirs")
                self.assertAlmostEqual(roughly("redis", start=value).answers[0], theirs, delta=0.5 + theirs / 200)

    def test_either_side_continues_what_the_other_started(self):
        for count in COUNTS[1:]:
            with self.subTest(count=count):
                keys = elements(count)
                early, late = keys[: count // 2], keys[count // 3 :]
                whole = self.registers(self.made_by_server("whole", keys))
                finished_here = roughly("redis", late, start=self.made_by_server("half", early)).image
                self.assertEqual(self.registers(finished_here), whole)
                self.call("SET", "half", roughly("redis", early, size=14).image)
                self.call("PFADD", "half", *late)
                self.assertEqual(self.registers(self.call("GET", "half")), whole)
