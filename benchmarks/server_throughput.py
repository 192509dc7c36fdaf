"""Pages a second against a server that takes one second for each, as a share of the ideal.

python -m benchmarks.server_throughput [--pages 1920] [--limit 64]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.jobs import generated_deck, run_job
from tests.support.fake_server import FakeServer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=1920)
    parser.add_argument("--limit", type=int, default=64)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, FakeServer(delay=1.0) as server:
        deck = generated_deck(Path(folder, "deck.pdf"), arguments.pages)
        job = run_job([deck, "--concurrency", arguments.limit, "--format", "json"], server.environment)
    ideal = len(server.requests) / arguments.limit
    at_server = server.requests[-1].at + 1 - server.requests[0].at
    print(f"{len(server.requests)} requests, {server.peak} at once at most; the ideal is {ideal:.1f} s.")
    print(f"First request to last reply: {at_server:.1f} s, {ideal / at_server:.0%} of the ideal.")
    print(f"The whole command: {job.seconds:.1f} s, {ideal / job.seconds:.0%} of the ideal.")


if __name__ == "__main__":
    main()
