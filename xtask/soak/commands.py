"""Runs the command, and sends it signals at random moments."""

import collections
import os
import random
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

# How often a command is left alone, or gets each of these. A process that is stopped is woken again later.
DISTURBANCES = {"none": 7, "kill": 6, "stop": 4, "stop and kill": 1, "terminate": 1, "interrupt": 1}
# What a command may say when it loses a race. Any other failure is printed as a note.
EXPECTED_FAILURES = ("compaction gave up", "table is unchanged", "as abandoned", "tickets disagree")
TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str

    @property
    def may_have_committed(self) -> bool:
        """Statuses 1 and 2 promise that nothing changed."""
        return self.status not in (1, 2)


class Lakeql:
    def __init__(self, binary: Path, variables: dict[str, str], counts: collections.Counter[str]) -> None:
        self.binary = binary
        self.environment = os.environ | variables
        self.counts = counts
        # A running median of each verb's time, so that signals land anywhere in its run.
        self.usual_seconds: dict[str, float] = collections.defaultdict(lambda: 0.1)

    def run(self, verb: str, *arguments: str, dice: random.Random | None = None) -> Outcome:
        """Runs one command. With `dice`, it may be disturbed."""
        disturbance = dice.choices(list(DISTURBANCES), list(DISTURBANCES.values()))[0] if dice else "none"
        start, pipe = time.monotonic(), subprocess.PIPE
        command = [str(self.binary), verb, *arguments]
        with subprocess.Popen(command, env=self.environment, stdout=pipe, stderr=pipe, text=True) as process:
            try:
                if dice and disturbance != "none":
                    time.sleep(dice.uniform(0, self.usual_seconds[verb] * 1.2))
                    self.disturb(process, disturbance, dice)
                output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
            finally:
                process.kill()
        if dice and disturbance == "none":
            self.usual_seconds[verb] *= 1.1 if time.monotonic() - start > self.usual_seconds[verb] else 0.9
        self.counts[f"{verb}: exit {process.returncode}"] += 1
        if process.returncode > 0 and not any(words in errors for words in EXPECTED_FAILURES):
            print(f"note: {verb} exited with {process.returncode}: {errors.strip()[:300]}", flush=True)
        return Outcome(process.returncode, output)

    def disturb(self, process: subprocess.Popen[str], disturbance: str, dice: random.Random) -> None:
        if process.poll() is not None:
            return
        self.counts[f"signal: {disturbance}"] += 1
        if disturbance.startswith("stop"):
            process.send_signal(signal.SIGSTOP)
            time.sleep(dice.uniform(1, 6) * min(self.usual_seconds["write"], 0.5))
            process.send_signal(signal.SIGCONT)
            time.sleep(dice.uniform(0, 0.01))
        if disturbance.endswith("kill"):
            process.kill()
        elif disturbance == "terminate":
            process.terminate()
        elif disturbance == "interrupt":
            process.send_signal(signal.SIGINT)
