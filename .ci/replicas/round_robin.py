#!/usr/bin/env python3
"""Runs RAES's client check against three replicas, behind a proxy that sends each request to the next of them."""

import argparse
import http.client
import itertools
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cluster import Replica, running

HOP_BY_HOP = ("connection", "content-length", "transfer-encoding")


def proxy(replicas: list[Replica], turns: Counter[str]) -> ThreadingHTTPServer:
    order = itertools.cycle(replicas)

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def pass_on(self) -> None:
            replica = next(order)
            turns[replica.name] += 1
            with closing(replica.connection()) as connection:
                connection.putrequest(self.command, self.path, skip_host=True, skip_accept_encoding=True)
                for name, value in self.headers.items():
                    connection.putheader(name, value)
                connection.endheaders()
                # A replica may answer from the head alone, so the body goes beside the wait for that.
                threading.Thread(target=self.send_body, args=(connection,), daemon=True).start()
                response = connection.getresponse()
                body = response.read()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in HOP_BY_HOP:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        def send_body(self, connection: http.client.HTTPConnection) -> None:
            left, upstream = int(self.headers.get("Content-Length", 0)), connection.sock
            with suppress(OSError):
                while left and upstream and (chunk := self.connection.recv(min(left, 1 << 16))):
                    upstream.sendall(chunk)
                    left -= len(chunk)

        rbufsize = 0
        do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = pass_on

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reeve", type=Path)
    parser.add_argument("check", type=Path, help="the program that takes --url, --token and --auditor-token")
    arguments = parser.parse_args()

    turns: Counter[str] = Counter()
    with running(arguments.reeve, 10) as cluster, proxy(cluster.start("a", "b", "c"), turns) as front:
        threading.Thread(target=front.serve_forever, daemon=True).start()
        auditor = cluster.replicas[1].command("token", "create", "--role", "auditor").strip()
        options = ["--url", f"http://127.0.0.1:{front.server_port}", "--token", cluster.token]
        status = subprocess.run([arguments.check, *options, "--auditor-token", auditor], check=False).returncode
        front.shutdown()
    print(f"requests to each replica: {sorted(turns.values())}")
    return status


if __name__ == "__main__":
    sys.exit(main())
